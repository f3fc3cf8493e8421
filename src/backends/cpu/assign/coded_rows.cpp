#include "backends/cpu/assign/coded_rows.hpp"

#include <numeric>
#include <vector>

#include "runtime/memory_plan.hpp"

namespace warpmeans::cpu {

CodedRows::CodedRows(const Context& context, std::size_t most_bytes)
    : memory_(context.memory),
      most_bytes_(most_bytes),
      scaling_(context.rows),
      source_{context.rows, {context.rows.count}, scaling_.view()} {
  use(suits_bytes(context.rows.cols) ? Precision::bytes : Precision::shorts);
}

void CodedRows::use(Precision precision) {
  precision_ = precision;
  screen_ = precision == Precision::bytes    ? byte_screen()
            : precision == Precision::shorts ? short_screen()
            : precision == Precision::floats ? float_screen()
                                             : direct_screen();
  panel_words_ = std::int64_t{screen_.row_words(source_.rows.cols)} * panel_rows;
}

void CodedRows::keep_codes_if_they_fit(std::size_t reserve) {
  const std::size_t words = source_.order.panels() * panel_words_;
  const bool promised = promise_holds(screen_.row_words(source_.rows.cols), source_.rows.cols);
  if (!promised || words * sizeof(Word) > most_bytes_ || precision_ == Precision::direct ||
      memory_.available() < reserve) {
    drop_codes();
  } else if (!kept() && core::keeps_row_codes(words * sizeof(Word), reserve, memory_.available())) {
    codes_ = memory_.take<Word>(words);
  }
}

void CodedRows::drop_codes() {
  codes_ = {};
  filled_ = false;
}

void CodedRows::group_by(std::span<const std::int32_t> labels, int k) {
  std::vector<std::int32_t> next(k + 1);
  for (const std::int32_t label : labels) ++next[label + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  order_ = memory_.take<std::int32_t>(labels.size());
  for (std::int32_t row = 0; row < std::ssize(labels); ++row) order_[next[labels[row]]++] = row;
  source_.order.rows = order_.data();
  filled_ = false;
}

void CodedRows::step_down(Precision finer) {
  order_ = {};
  source_.order.rows = nullptr;
  drop_codes();
  use(finer);
}

void CodedRows::prepare(std::size_t reserve) {
  keep_codes_if_they_fit(reserve);
  if (kept()) return;
  order_ = {};
  source_.order.rows = nullptr;
}

void CodedRows::expect_single_pass(std::int64_t k) {
  const int most =
      std::min(source_.rows.cols / 2, source_.rows.type == ElementType::float64 ? 10 : 28);
  if (k <= most && suits_direct_screen(source_)) use(Precision::direct);
}

const Word* CodedRows::codes(std::int64_t first_panel, std::int64_t panels,
                             const Workspace& workspace, Word* spare) {
  Word* target = kept() ? codes_.data() + first_panel * panel_words_ : spare;
  if (!filled_) screen_.encode_rows(source_, first_panel, panels, workspace, target);
  return target;
}

}  // namespace warpmeans::cpu
