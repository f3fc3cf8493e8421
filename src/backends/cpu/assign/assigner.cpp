#include "backends/cpu/assign/assigner.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "backends/cpu/assign/labeler.hpp"
#include "backends/cpu/seed/seeding.hpp"
#include "backends/cpu/update/updater.hpp"
#include "backends/host/top_rows.hpp"
#include "kernels/cpu/canonical.hpp"

namespace warpmeans::cpu {
namespace {

/// Keeps the rows' codes if they fit beside what the models and a round of seeding will take.
CodedRows& prepared(const Context& context, CodedRows& rows, std::span<const Model> models,
                    bool single_pass) {
  std::size_t needed = 512 << 10;
  std::int64_t centers = 0;
  for (const Model& model : models) {
    needed += 4 * context.rows.count + context.rows.count / 4 + model.k * (2 * model.stride + 64);
    centers += model.k;
  }
  const int largest = std::ranges::max_element(models, {}, &Model::k)->k;
  rows.prepare(needed + 2 * Scratch::bytes(context.threads.size(), context.rows.cols, largest));
  if (single_pass) rows.expect_single_pass(centers);
  return rows;
}

class Assigner final : public core::Assigner {
 public:
  Assigner(const Context& context, CodedRows* rows, std::span<Model> models,
           const core::AssignerPlan& plan)
      : context_(context),
        rows_(prepared(context, rows != nullptr ? *rows : own_rows_.emplace(context, 0), models,
                       plan.single_pass)),
        assignments_(make_assignments(models, static_cast<const Updater*>(plan.sums))),
        labeler_(context, rows_, assignments_, plan) {}

  void assign() override {
    std::vector<Assignment*> due;
    for (Assignment& own : assignments_) {
      const Status status = own.model.status;
      if (own_rows_ ? status.updates() : status.state == State::running) due.push_back(&own);
    }
    labeler_.run(due);
  }

  void label(std::span<const int> models) override {
    std::vector<Assignment*> due;
    for (const int model : models) {
      if (!assignments_[model].current()) due.push_back(&assignments_[model]);
    }
    labeler_.run(due);
  }

  void unload() override { labeler_.unload(); }

  core::Labeling labeling(int model) override {
    return {assignments_[model].labels, 1, MemorySpace::host};
  }

  core::RowList farthest_rows(int model, std::int64_t count) override {
    std::vector<core::TopRows> tops(labeler_.workers(), core::TopRows(count));
    measure(std::span(assignments_).subspan(model, 1),
            [&](std::size_t /*model*/, std::int64_t first, std::span<double> block, int worker) {
              for (std::int64_t i = 0; i < std::ssize(block); ++i) {
                if (block[i] > 0) tops[worker].offer(first + i, block[i]);
              }
            });
    for (std::size_t worker = 1; worker < tops.size(); ++worker) tops.front().merge(tops[worker]);
    return tops.front().rows();
  }

  void refill(int model, std::span<const std::int64_t> rows,
              std::span<const std::int32_t> clusters) override {
    Assignment& own = assignments_[model];
    std::vector<Move> moves;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      moves.push_back({static_cast<std::int32_t>(rows[i]),
                       std::exchange(own.labels[rows[i]], clusters[i]), clusters[i]});
    }
    own.sums->apply(context_.rows, moves, 0, labeler_.scratch()[0].staged);
    own.refilled = true;
    own.gaps_fresh = true;  // the bounds assumed that each row was with its nearest center
  }

  std::vector<ExactSum> inertias(bool seeding_follows) override {
    // Seeding needs the distances again, and measures them again if they are not kept.
    const std::int64_t rows = context_.rows.count;
    const std::size_t kept = assignments_.size() * rows;
    if (seeding_follows &&
        core::keeps_seed_distances(kept * sizeof(double), context_.memory.available())) {
      distances_ = context_.memory.take<double>(kept);
    }

    std::vector<ExactSum> sums(labeler_.workers() * assignments_.size());
    measure(assignments_,
            [&](std::size_t model, std::int64_t first, std::span<double> block, int worker) {
              if (!distances_.empty())
                std::copy(block.begin(), block.end(), &distances_[model * rows + first]);
              if (const double* weights = context_.rows.weights) {
                for (std::size_t i = 0; i < block.size(); ++i) block[i] *= weights[first + i];
              }
              add_exactly(block, sums[worker * assignments_.size() + model]);
            });
    for (std::size_t i = assignments_.size(); i < sums.size(); ++i)
      sums[i % assignments_.size()].add(sums[i]);
    sums.resize(assignments_.size());
    return sums;
  }

  core::RowList draw_pool(int model, const SeedRound& round) override {
    const Pool drawn = pool(model, round);
    return {drawn.rows.begin(), drawn.rows.end()};
  }

  std::vector<core::RowList> extend_seeds(std::span<const SeedRound> rounds) override {
    std::vector<core::RowList> adopted(rounds.size());
    for (std::size_t i = 0; i < rounds.size(); ++i) {
      if (rounds[i].max_steps == 0) continue;
      adopted[i] = run_seed_round(context_, rows_.source().scaling, rounds[i], pool(i, rounds[i]));
    }
    return adopted;
  }

 private:
  std::vector<Assignment> make_assignments(std::span<Model> models, const Updater* updater) {
    std::vector<Assignment> assignments;
    assignments.reserve(models.size());
    for (Model& model : models) {
      labels_.push_back(context_.memory.take<std::int32_t>(context_.rows.count));
      assignments.emplace_back(model, labels_.back().data());
      if (updater != nullptr) assignments.back().sums = &updater->sums(assignments.size() - 1);
    }
    return assignments;
  }

  Pool pool(std::size_t model, const SeedRound& round) {
    const std::int64_t rows = context_.rows.count;
    PoolDraw draw(context_.rows, round, labeler_.workers());
    if (distances_.empty()) {
      measure(std::span(assignments_).subspan(model, 1),
              [&](std::size_t /*model*/, std::int64_t first, std::span<double> block, int worker) {
                draw.offer(first, block, worker);
              });
      return draw.pool();
    }
    constexpr std::int64_t block = PoolDraw::most_rows;
    const auto offer = [&](std::int64_t item, int worker) {
      const std::int64_t first = item * block;
      const std::size_t count = std::min(block, rows - first);
      draw.offer(first, {&distances_[model * rows + first], count}, worker);
    };
    context_.threads.run(
        divide_up(rows, block),
        std::min(labeler_.workers(), context_.threads.workers_for(8.0 * static_cast<double>(rows))),
        offer);
    return draw.pool();
  }

  /// Calls use(model, first row, distances, worker) for runs of rows, with the canonical distance
  /// of each row to its own center.
  template <class Use>
  void measure(std::span<const Assignment> models, Use use) {
    const Rows& rows = context_.rows;
    const int block = Scratch::staged_rows(rows.cols);
    const std::int64_t stride = padded(rows.cols);
    const std::int64_t span = 16 * std::int64_t{block};
    const Scratch& scratch = labeler_.scratch();
    const auto run = [&](std::int64_t item, int worker) {
      double* staged = scratch[worker].staged;
      std::array<double, Scratch::most_staged_rows> distances;
      for (std::int64_t first = item * span; first < std::min(rows.count, (item + 1) * span);
           first += block) {
        const auto count = static_cast<int>(std::min<std::int64_t>(block, rows.count - first));
        stage_range(rows, first, count, staged);
        for (std::size_t i = 0; i < models.size(); ++i) {
          own_distances(staged, models[i].labels + first, count, models[i].model.centers.data(),
                        stride, distances.data());
          use(i, first, std::span(distances.data(), count), worker);
        }
      }
    };
    context_.threads.run(divide_up(rows.count, span), labeler_.workers(), run);
  }

  const Context& context_;
  /// Only for a single pass.
  std::optional<CodedRows> own_rows_;
  CodedRows& rows_;
  std::vector<Buffer<std::int32_t>> labels_;
  std::vector<Assignment> assignments_;
  Labeler labeler_;
  Buffer<double> distances_;
};

}  // namespace

std::unique_ptr<core::Assigner> make_assigner(const Context& context, CodedRows* rows,
                                              ModelSet& models, const core::AssignerPlan& plan) {
  return std::make_unique<Assigner>(context, rows, models.models(), plan);
}

void predict(const Context& context, Model& model, std::int32_t* labels) {
  CodedRows rows(context, 0);
  Assignment own(model, labels);
  Assignment* const due = &own;
  Labeler(context, prepared(context, rows, {&model, 1}, true), {due, 1}, {.single_pass = true})
      .run({&due, 1});
}

}  // namespace warpmeans::cpu
