#include "backends/cpu/assign/labeler.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include "backends/cpu/update/updater.hpp"

namespace warpmeans::cpu {
namespace {

std::int64_t total_centers(std::span<const Assignment> models) {
  return std::accumulate(models.begin(), models.end(), std::int64_t{0},
                         [](std::int64_t sum, const Assignment& model) { return sum + model.k; });
}

const Assignment& largest(std::span<const Assignment> models) {
  return *std::max_element(models.begin(), models.end(),
                           [](const Assignment& a, const Assignment& b) { return a.k < b.k; });
}

int choose_workers(const Context& context, std::span<const Assignment> models) {
  const Rows& rows = context.rows;
  const int useful =
      useful_workers(context.threads, rows.count, rows.cols, total_centers(models), models.size());
  return Scratch::affordable(useful, context.memory.available(), rows.cols, largest(models).k);
}

int most_workers(const core::AssignerPlan& plan) {
  return plan.sums != nullptr ? static_cast<const Updater*>(plan.sums)->workers() : INT_MAX;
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

/// What optional memory leaves for a pass's own buffers.
constexpr std::size_t chunk_reserve = std::size_t{320} << 10;

constexpr std::int64_t probed_panels = 8;

}  // namespace

Labeler::Labeler(const Context& context, CodedRows& rows, std::span<Assignment> models,
                 const core::AssignerPlan& plan)
    : context_(context),
      rows_(rows),
      models_(models),
      workers_(std::min(choose_workers(context, models), most_workers(plan))),
      iterates_(plan.sums != nullptr && !plan.single_pass),
      bound_bytes_(plan.bound_bytes) {}

const Scratch& Labeler::scratch() {
  if (!scratch_)
    scratch_.emplace(context_.memory, workers_, context_.rows.cols, largest(models_).k);
  return *scratch_;
}

void Labeler::unload() {
  scratch_.reset();
  spare_codes_ = {};
  moves_ = {};
  chunk_panels_ = 0;
  for (Assignment& model : models_) {
    model.codes = {};
    model.drift = {};
  }
}

void Labeler::run(std::span<Assignment* const> due) {
  if (due.empty()) return;
  rows_.begin_pass(context_.rows);
  const std::int64_t panels = rows_.source().order.panels();
  if (passes_ == 0 && !iterates_ && !rows_.kept() && panels >= 64 * probed_panels) {
    probe(due);
  }
  pass(due, panels, true);
  // The 8-bit screen's first pass is no guide: centers that are still rows lie far from the origin.
  if (passes_ == 0 && rows_.uses_bytes()) finer_.reset();
  ++passes_;
}

void Labeler::probe(std::span<Assignment* const> due) {
  do {
    pass(due, probed_panels, false);
    for (Assignment* model : due) model->labeled = false;
  } while (finer_);
}

void Labeler::pass(std::span<Assignment* const> due, std::int64_t panels, bool summed) {
  const Scratch& spaces = scratch();
  adapt(due);
  encode_centers(due);
  if (rows_.grouped()) copy_labels(due);
  std::vector<LabelJob> jobs;
  jobs.reserve(due.size());
  for (Assignment* model : due) jobs.push_back(job_for(*model));

  // Each worker's tallies are kept apart from the next one's by a cache line or more.
  const std::size_t tally_stride = due.size() + 4;
  std::vector<Tally> tallies(workers_ * tally_stride);
  context_.threads.run(
      divide_up(panels, chunk_panels_), workers_, [&](std::int64_t item, int worker) {
        const std::int64_t first = item * chunk_panels_;
        const std::int64_t count = std::min(chunk_panels_, panels - first);
        const Workspace& space = spaces[worker];
        Word* spare = spare_codes_.data() + worker * (spare_codes_.size() / workers_);
        Move* moves = moves_.data() + worker * (moves_.size() / workers_);
        const Word* codes = rows_.codes(first, count, space, spare);
        for (std::size_t i = 0; i < due.size(); ++i) {
          const int moved = rows_.screen().label(rows_.source(), first, count, codes, jobs[i],
                                                 space, moves, tallies[worker * tally_stride + i]);
          if (moved > 0 && summed && due[i]->sums)
            due[i]->sums->apply(context_.rows, std::span(moves, moved), worker, space.staged);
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

void Labeler::adapt(std::span<Assignment* const> due) {
  if (finer_) {
    planned_ = false;
    for (Assignment& model : models_) {
      model.bound_gaps = {};
      model.codes = {};
      model.grouped_labels = {};
    }
    rows_.step_down(*std::exchange(finer_, {}));
    // A probe would fill only some of the rows' codes, and is followed by a single pass.
    if (passes_ > 0) {
      // Wider codes of the centers take the place of the old ones.
      rows_.keep_codes_if_they_fit(workers_ * chunk_reserve +
                                   total_centers(models_) * (4 * padded(context_.rows.cols) + 64));
    }
  }
  // Grouping needs labels, and starts the bounds afresh. So the first pass keeps none.
  const Assignment& leader = largest(models_);
  const std::size_t order_bytes = context_.rows.count * sizeof(Word) * (1 + models_.size());
  const bool groups = iterates_ && rows_.uses_bytes() && !rows_.grouped() && leader.k >= 32 &&
                      passes_ <= 1 && order_bytes <= bound_bytes_ / 2 &&
                      context_.memory.available() / 2 > order_bytes + workers_ * chunk_reserve;
  if (groups && passes_ == 1) {
    rows_.group_by(std::span(leader.labels, context_.rows.count), leader.k);
    bound_bytes_ -= order_bytes;
    for (Assignment& model : models_) model.gaps_fresh = true;
    planned_ = false;
  }
  if (!planned_) {
    spare_codes_ = {};
    moves_ = {};
    chunk_panels_ = 0;
  }
  take_center_codes();
  if (!std::exchange(planned_, true)) {
    for (Assignment& model : models_) {
      if (!rows_.grouped()) break;
      model.grouped_labels = context_.memory.take<std::int32_t>(context_.rows.count);
    }
    tile_panels_ = 1;
    if (iterates_ && (!groups || passes_ == 1)) reserve_gaps();
  }
  if (chunk_panels_ == 0) take_pass_buffers(due.front()->sums != nullptr || rows_.grouped());
}

void Labeler::take_center_codes() {
  for (Assignment& model : models_) {
    if (!model.codes.empty()) continue;
    const std::int64_t words = rows_.screen().center_words(context_.rows.cols);
    model.codes = context_.memory.take<Word>(model.k * words);
    model.drift = context_.memory.take<float>(round_up(model.k, panel_rows));
    std::ranges::fill(model.drift, 0.0F);
    model.codes_fresh = true;
  }
}

int Labeler::gap_panels() const { return rows_.uses_bytes() ? tile_panels_ : panel_rows; }

void Labeler::reserve_gaps() {
  const std::int64_t panels = rows_.source().order.panels();
  const auto gap_count = [&](const Assignment& model) {
    return rows_.uses_bytes() ? divide_up(panels, tile_panels_) * round_up(model.k, panel_rows)
                              : round_up(panels, panel_rows);
  };
  // What the memory promise leaves beside labels and 8-bit codes. Tiles widen until it suffices.
  const double promised = static_cast<double>(context_.rows.count) *
                          (8.0 * static_cast<double>(models_.size()) + 1.25 * context_.rows.cols);
  for (; tile_panels_ <= 64; tile_panels_ *= 2) {
    std::size_t bytes = 0;
    for (const Assignment& model : models_) bytes += gap_count(model) * sizeof(float);
    const std::size_t pass_bytes =
        workers_ * (chunk_reserve + gap_panels() * rows_.panel_words() * 8);
    if (static_cast<double>(bytes) > promised || bytes > bound_bytes_ ||
        !core::fits_beside(bytes, pass_bytes, context_.memory.available())) {
      continue;
    }
    for (Assignment& model : models_) {
      model.bound_gaps = context_.memory.take<float>(gap_count(model));
      model.gaps_fresh = model.measure_gaps = true;
    }
    return;
  }
  tile_panels_ = 1;
}

void Labeler::take_pass_buffers(bool lists_moves) {
  const std::int64_t panels = rows_.source().order.panels();
  const std::int64_t words = rows_.panel_words();
  const std::int64_t fits_cache =
      std::min<std::int64_t>(512, (192 << 10) / (words * static_cast<std::int64_t>(sizeof(Word))));
  const std::int64_t stays_short = (1 << 28) / (total_centers(models_) * (words + 128));
  const std::int64_t balances = workers_ > 1 ? panels / (8 * std::int64_t{workers_}) : panels;
  const std::size_t panel_bytes =
      panel_rows * sizeof(Move) + (rows_.kept() ? 0 : words * sizeof(Word));
  // Most of the memory stays free, since a seeding round may follow.
  const auto fits_limit =
      static_cast<std::int64_t>(context_.memory.available() / 4 / (workers_ * panel_bytes));
  const std::int64_t most = std::min({fits_cache, stays_short, balances, fits_limit});
  chunk_panels_ = round_up(std::max<std::int64_t>(1, most),
                           models_.front().bound_gaps.empty() ? 1 : gap_panels());
  if (!rows_.kept()) spare_codes_ = context_.memory.take<Word>(workers_ * chunk_panels_ * words);
  if (lists_moves) moves_ = context_.memory.take<Move>(workers_ * chunk_panels_ * panel_rows);
}

void Labeler::copy_labels(std::span<Assignment* const> due) {
  constexpr std::int64_t block = 1 << 14;
  const RowOrder& order = rows_.source().order;
  for (Assignment* model : due) {
    if (!model->labeled || !model->gaps_fresh) continue;
    context_.threads.run(divide_up(order.count, block), workers_, [&](std::int64_t item, int) {
      for (std::int64_t i = item * block; i < std::min(order.count, (item + 1) * block); ++i) {
        model->grouped_labels[i] = model->labels[order.rows[i]];
      }
    });
  }
}

void Labeler::encode_centers(std::span<Assignment* const> due) {
  const ScreenScaling& scaling = rows_.source().scaling;
  std::vector<std::pair<Assignment*, int>> moved;
  for (Assignment* own : due) {
    const bool updated = own->seen_moves != own->model.moves;
    for (int cluster = 0; cluster < own->k; ++cluster) {
      const double square = updated ? own->model.shifts[cluster] : -1;
      if (square >= 0 || own->codes_fresh) moved.emplace_back(own, cluster);
      // Rounded up, by enough to cover the canonical distance's rounding and underflow too.
      const double shift = std::sqrt(std::max(square, 0.0)) * scaling.scale;
      own->drift[cluster] =
          square < 0 && own->labeled
              ? 0
              : static_cast<float>(std::min(shift * (1 + 0x1p-20) + 0x1p-40, 0x1p100));
    }
    own->codes_fresh = false;
  }
  const Scratch& spaces = scratch();
  const int cols = context_.rows.cols;
  const std::int64_t words = rows_.screen().center_words(cols);
  constexpr std::int64_t block = 16;
  const int workers = std::min(
      workers_, context_.threads.workers_for(8.0 * cols * static_cast<double>(moved.size())));
  context_.threads.run(
      divide_up(std::ssize(moved), block), workers, [&](std::int64_t item, int worker) {
        for (std::int64_t i = item * block; i < std::min((item + 1) * block, std::ssize(moved));
             ++i) {
          const auto [model, cluster] = moved[i];
          rows_.screen().encode_center(model->model.center(cluster), cols, scaling, spaces[worker],
                                       &model->codes[cluster * words]);
        }
      });
}

LabelJob Labeler::job_for(Assignment& model) const {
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
          .centers = model.model.centers.data(),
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

void Labeler::learn(std::span<Assignment* const> due, std::span<const Tally> tallies,
                    std::int64_t rows) {
  for (std::size_t i = 0; i < due.size(); ++i) {
    Assignment& model = *due[i];
    const Tally& tally = tallies[i];
    model.labeled = true;
    model.refilled = false;
    model.seen_moves = model.model.moves;
    model.gaps_fresh = false;
    // Measuring bound gaps adds about as much as 40 columns do to each product.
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
