#include "backends/cpu/assign/labeler.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

namespace warpmeans::cpu {
namespace {

std::int64_t total_centers(std::span<const Model> models) {
  return std::accumulate(models.begin(), models.end(), std::int64_t{0},
                         [](std::int64_t sum, const Model& model) { return sum + model.k; });
}

const Model& largest(std::span<const Model> models) {
  return *std::max_element(models.begin(), models.end(),
                           [](const Model& a, const Model& b) { return a.k < b.k; });
}

/// What the memory limit leaves once the models of a batch have taken their sums.
std::size_t room_beside(const Context& context, std::span<const Model> models) {
  std::size_t room = context.memory.available();
  for (const Model& model : models) {
    if (model.sums || model.own_labels.empty()) continue;
    room -= std::min(room, ClusterSums::bytes(context, model.k, 1));
  }
  return room;
}

int choose_workers(const Context& context, std::span<const Model> models) {
  const Rows& rows = context.rows;
  const double visits =
      static_cast<double>(total_centers(models)) / 8 + static_cast<double>(models.size());
  const int useful =
      context.threads.workers_for(static_cast<double>(rows.count) * (rows.cols + 8) * visits);
  return Scratch::affordable(useful, room_beside(context, models), rows.cols, largest(models).k);
}

/// Rough cycles per row that a `finer` screen would save, if it spared these canonical distances
/// per row.
double gain_of_screen(Precision finer, Precision precision, const Rows& rows, double k,
                      double pairs) {
  const double cols = rows.cols;
  const double confirming = pairs * (20 + cols / 2);
  const double rescreening = pairs * k * (cols + 12) / 192;
  const double encoding = CodedRows::promise_holds(cols + 1, cols) ? cols : 8 * cols;
  const double spared = precision == Precision::bytes ? confirming : confirming + rescreening;
  const double bytes = cols * element_bytes(rows.type);
  switch (finer) {
    case Precision::shorts: return 0.7 * spared - (cols / 2 + k * (cols + 40) / 64);
    case Precision::floats: return spared - (8 + encoding + k * cols / 32);
    default: return spared - (8 + bytes / 8 + k * (1 + bytes / 128));
  }
}

/// Room that optional memory leaves for a pass's own buffers.
constexpr std::size_t chunk_reserve = std::size_t{320} << 10;

constexpr std::int64_t probed_panels = 8;

}  // namespace

Buffer<double> pad_centers(const Context& context, const core::Centers& centers) {
  const int cols = context.rows.cols;
  const std::int64_t k = std::ssize(centers) / cols;
  Buffer<double> result = context.memory.take<double>(k * padded(cols));
  for (std::int64_t cluster = 0; cluster < k; ++cluster) {
    double* end = std::copy_n(&centers[cluster * cols], cols, &result[cluster * padded(cols)]);
    std::fill_n(end, padded(cols) - cols, 0.0);
  }
  return result;
}

Labeler::Labeler(const Context& context, CodedRows& rows, std::span<Model> models)
    : context_(context),
      rows_(rows),
      models_(models),
      workers_(choose_workers(context, models)),
      scratch_(context.memory, workers_, context.rows.cols, largest(models).k) {}

void Labeler::run(std::span<Model* const> due) {
  if (due.empty()) return;
  const std::int64_t panels = rows_.source().order.panels();
  if (passes_ == 0 && !due.front()->sums && !rows_.kept() && panels >= 64 * probed_panels)
    probe(due);
  pass(due, panels);
  // The 8-bit screen's first pass is no guide: centers that are still rows lie far from the origin.
  if (passes_ == 0 && rows_.uses_bytes()) finer_.reset();
  ++passes_;
}

void Labeler::probe(std::span<Model* const> due) {
  do {
    pass(due, probed_panels);
    for (Model* model : due) model->labeled = model->current = false;
  } while (finer_);
}

void Labeler::pass(std::span<Model* const> due, std::int64_t panels) {
  adapt(due);
  encode_centers(due);
  if (rows_.grouped()) copy_labels(due);
  std::vector<LabelJob> jobs;
  jobs.reserve(due.size());
  for (Model* model : due) jobs.push_back(job_for(*model));

  // Each worker's tallies are kept apart from the next one's by a cache line or more.
  const std::size_t tally_stride = due.size() + 4;
  std::vector<Tally> tallies(workers_ * tally_stride);
  context_.threads.run(
      divide_up(panels, chunk_panels_), workers_, [&](std::int64_t item, int worker) {
        const std::int64_t first = item * chunk_panels_;
        const std::int64_t count = std::min(chunk_panels_, panels - first);
        const Workspace& space = scratch_[worker];
        Word* spare = spare_codes_.data() + worker * (spare_codes_.size() / workers_);
        Move* moves = moves_.data() + worker * (moves_.size() / workers_);
        const Word* codes = rows_.codes(first, count, space, spare);
        for (std::size_t i = 0; i < due.size(); ++i) {
          const int moved = rows_.screen().label(rows_.source(), first, count, codes, jobs[i],
                                                 space, moves, tallies[worker * tally_stride + i]);
          if (moved > 0 && due[i]->sums)
            due[i]->sums->apply(std::span(moves, moved), worker, space.staged);
          for (int j = 0; j < moved && rows_.grouped(); ++j)
            due[i]->labels[moves[j].row] = moves[j].to;
        }
      });
  rows_.end_pass();

  for (std::size_t i = tally_stride; i < tallies.size(); ++i) {
    Tally& total = tallies[i % tally_stride];
    total.confirmed += tallies[i].confirmed;
    total.probed += tallies[i].probed;
    total.probed_listed += tallies[i].probed_listed;
  }
  learn(due, tallies, std::min(panels * panel_rows, context_.rows.count));
}

void Labeler::adapt(std::span<Model* const> due) {
  const bool iterating = due.front()->sums.has_value();
  if (finer_) {
    planned_ = false;
    for (Model& model : models_) {
      model.bound_gaps = {};
      model.codes = {};
      model.grouped_labels = {};
    }
    rows_.step_down(*std::exchange(finer_, {}));
    // A probe would fill only some of the rows' codes, and is followed by a single pass.
    if (passes_ > 0) {
      // Wider codes of the centers take the place of the old ones.
      rows_.keep_if_room(workers_ * chunk_reserve +
                         total_centers(models_) * (4 * padded(context_.rows.cols) + 64));
    }
  }
  // Grouping needs labels, and starts the bound gap afresh. So the first pass keeps none.
  const Model& leader = largest(models_);
  const bool groups =
      iterating && rows_.uses_bytes() && rows_.kept() && !rows_.grouped() && leader.k >= 32 &&
      passes_ <= 1 &&
      context_.memory.available() / 2 >
          context_.rows.count * sizeof(Word) * (1 + models_.size()) + workers_ * chunk_reserve;
  if (groups && passes_ == 1) {
    rows_.group_by(std::span(leader.labels, context_.rows.count), leader.k);
    for (Model& model : models_) model.gaps_fresh = true;
    planned_ = false;
  }
  if (planned_) return;
  spare_codes_ = {};
  moves_ = {};
  for (Model& model : models_) {
    if (!model.codes.empty()) continue;
    const std::int64_t words = rows_.screen().center_words(context_.rows.cols);
    model.codes = context_.memory.take<Word>(model.k * words);
    model.drift = context_.memory.take<float>(round_up(model.k, panel_rows));
    std::fill(model.drift.begin(), model.drift.end(), 0.0F);
    model.codes_fresh = true;
  }
  for (Model& model : models_) {
    if (rows_.grouped())
      model.grouped_labels = context_.memory.take<std::int32_t>(context_.rows.count);
  }
  tile_panels_ = 1;
  if (iterating && (!groups || passes_ == 1)) reserve_gaps();
  plan_chunks();
  if (iterating || rows_.grouped())
    moves_ = context_.memory.take<Move>(workers_ * chunk_panels_ * panel_rows);
  planned_ = true;
}

int Labeler::gap_panels() const { return rows_.uses_bytes() ? tile_panels_ : panel_rows; }

void Labeler::reserve_gaps() {
  const std::int64_t panels = rows_.source().order.panels();
  const auto gap_count = [&](const Model& model) {
    return rows_.uses_bytes() ? divide_up(panels, tile_panels_) * round_up(model.k, panel_rows)
                              : round_up(panels, panel_rows);
  };
  // What the memory promise leaves beside labels and 8-bit codes. Tiles widen until it suffices.
  const double promised = static_cast<double>(context_.rows.count) *
                          (8.0 * static_cast<double>(models_.size()) + 1.25 * context_.rows.cols);
  for (; tile_panels_ <= 64; tile_panels_ *= 2) {
    std::size_t bytes = 0;
    for (const Model& model : models_) bytes += gap_count(model) * sizeof(float);
    const std::size_t pass_bytes =
        workers_ * (chunk_reserve + gap_panels() * rows_.panel_words() * 8);
    if (static_cast<double>(bytes) > promised || bytes + pass_bytes > context_.memory.available()) {
      continue;
    }
    for (Model& model : models_) {
      model.bound_gaps = context_.memory.take<float>(gap_count(model));
      model.gaps_fresh = model.measure_gaps = true;
    }
    return;
  }
  tile_panels_ = 1;
}

void Labeler::plan_chunks() {
  const std::int64_t panels = rows_.source().order.panels();
  const std::int64_t words = rows_.panel_words();
  const std::int64_t fits_cache =
      std::min<std::int64_t>(512, (192 << 10) / (words * static_cast<std::int64_t>(sizeof(Word))));
  const std::int64_t stays_short = (1 << 28) / (total_centers(models_) * (words + 128));
  const std::int64_t balances = workers_ > 1 ? panels / (8 * std::int64_t{workers_}) : panels;
  const std::size_t panel_bytes =
      panel_rows * sizeof(Move) + (rows_.kept() ? 0 : words * sizeof(Word));
  // Most of the room stays free, since a seeding round may follow.
  const auto fits_limit =
      static_cast<std::int64_t>(room_beside(context_, models_) / 4 / (workers_ * panel_bytes));
  const std::int64_t most = std::min({fits_cache, stays_short, balances, fits_limit});
  chunk_panels_ = round_up(std::max<std::int64_t>(1, most),
                           models_.front().bound_gaps.empty() ? 1 : gap_panels());
  if (!rows_.kept()) spare_codes_ = context_.memory.take<Word>(workers_ * chunk_panels_ * words);
}

void Labeler::copy_labels(std::span<Model* const> due) {
  constexpr std::int64_t block = 1 << 14;
  const RowOrder& order = rows_.source().order;
  for (Model* model : due) {
    if (!model->labeled || !model->gaps_fresh) continue;
    context_.threads.run(divide_up(order.count, block), workers_, [&](std::int64_t item, int) {
      for (std::int64_t i = item * block; i < std::min(order.count, (item + 1) * block); ++i) {
        model->grouped_labels[i] = model->labels[order.rows[i]];
      }
    });
  }
}

void Labeler::encode_centers(std::span<Model* const> due) {
  std::vector<std::pair<Model*, int>> moved;
  for (Model* model : due) {
    for (int cluster = 0; cluster < model->k; ++cluster) {
      model->drift[cluster] = 0;
      double& shift = model->shifts[cluster];
      if (model->codes_fresh) shift = std::max(shift, 0.0);
      if (shift >= 0) moved.emplace_back(model, cluster);
    }
    model->codes_fresh = false;
  }
  const int cols = context_.rows.cols;
  const std::int64_t words = rows_.screen().center_words(cols);
  const Scaling& scaling = rows_.source().scaling;
  constexpr std::int64_t block = 16;
  const int workers = std::min(
      workers_, context_.threads.workers_for(8.0 * cols * static_cast<double>(moved.size())));
  context_.threads.run(
      divide_up(std::ssize(moved), block), workers, [&](std::int64_t item, int worker) {
        for (std::int64_t i = item * block; i < std::min((item + 1) * block, std::ssize(moved));
             ++i) {
          const auto [model, cluster] = moved[i];
          rows_.screen().encode_center(model->center(cluster), cols, scaling, scratch_[worker],
                                       &model->codes[cluster * words]);
          // Rounded up, by enough to cover the canonical distance's rounding and underflow too.
          const double shift =
              std::sqrt(std::exchange(model->shifts[cluster], -1.0)) * scaling.scale;
          model->drift[cluster] =
              static_cast<float>(std::min(shift * (1 + 0x1p-20) + 0x1p-40, 0x1p100));
        }
      });
}

LabelJob Labeler::job_for(Model& model) const {
  const std::int64_t words = rows_.screen().center_words(context_.rows.cols);
  bool any_outside = false;
  float longest = 0;
  float second = 0;
  int moved = 0;
  for (int cluster = 0; cluster < model.k; ++cluster) {
    any_outside = any_outside || header_of(&model.codes[cluster * words]).outside != 0;
    moved += model.drift[cluster] > 0 ? 1 : 0;
    second = std::max(second, std::min(longest, model.drift[cluster]));
    longest = std::max(longest, model.drift[cluster]);
  }
  return {.k = model.k,
          .centers = model.centers.data(),
          .codes = model.codes.data(),
          .any_outside = any_outside,
          .labels = rows_.grouped() ? model.grouped_labels.data() : model.labels,
          .fresh = !model.labeled,
          .bound_gaps = model.bound_gaps.data(),
          .tile_panels = tile_panels_,
          .gaps_fresh = model.gaps_fresh,
          .measure_gaps = model.measure_gaps,
          .drift = model.drift.data(),
          .joint_drift = longest + second,
          .mostly_moved = moved > model.k - model.k / 8};
}

void Labeler::learn(std::span<Model* const> due, std::span<const Tally> tallies,
                    std::int64_t rows) {
  for (std::size_t i = 0; i < due.size(); ++i) {
    Model& model = *due[i];
    const Tally& tally = tallies[i];
    model.labeled = model.current = true;
    model.gaps_fresh = false;
    // Measuring bound gap adds about as much as 40 columns do to each product.
    const double left = tally.probed > 0 ? static_cast<double>(tally.probed_listed) /
                                               static_cast<double>(tally.probed)
                                         : 0;
    model.measure_gaps = left * (context_.rows.cols + 80) < context_.rows.cols + 40;
  }

  const Precision precision = rows_.precision();
  double best = 0;
  const auto consider = [&](Precision finer) {
    double gain = 0;
    for (std::size_t i = 0; i < due.size(); ++i) {
      const double pairs = static_cast<double>(tallies[i].confirmed) / static_cast<double>(rows);
      gain += gain_of_screen(finer, precision, context_.rows, due[i]->k, pairs);
    }
    if (gain <= best) return;
    best = gain;
    finer_ = finer;
  };
  if (precision != Precision::bytes && precision != Precision::shorts) return;
  consider(precision == Precision::bytes ? Precision::shorts : Precision::floats);
  if (suits_direct_screen(rows_.source())) consider(Precision::direct);
}

}  // namespace warpmeans::cpu
