#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "backends/cpu/assign/scaling.hpp"
#include "backends/cpu/context.hpp"
#include "kernels/cpu/assign/screen.hpp"

namespace warpmeans::cpu {

enum class Precision : std::uint8_t { bytes, shorts, floats, direct };

/// The rows as a screen sees them. Their codes are kept from pass to pass if memory allows, and
/// otherwise made afresh in each.
class CodedRows {
 public:
  /// Kept codes take at most `most_bytes`.
  CodedRows(const Context& context, std::size_t most_bytes);

  /// The 8-bit screen has half the products of the 16-bit one but more work around them.
  static bool suits_bytes(int cols) { return cols >= 48 && cols <= byte_screen_max_cols; }

  /// The memory promise has room for codes of 0.6 of a float32 row and 40 bytes more.
  static bool promise_holds(double row_words, double cols) { return row_words <= 0.6 * cols + 10; }

  [[nodiscard]] Precision precision() const { return precision_; }
  [[nodiscard]] bool uses_bytes() const { return precision_ == Precision::bytes; }
  [[nodiscard]] const Screen& screen() const { return screen_; }
  [[nodiscard]] const ScreenedRows& source() const { return source_; }
  [[nodiscard]] std::int64_t panel_words() const { return panel_words_; }
  [[nodiscard]] bool kept() const { return !codes_.empty(); }
  [[nodiscard]] bool grouped() const { return !order_.empty(); }

  /// Keeps codes from now on if that leaves `reserve` bytes free, and otherwise drops them.
  void keep_codes_if_they_fit(std::size_t reserve);
  void drop_codes();

  /// Puts rows of the same label side by side, so that whole panels can skip a center.
  void group_by(std::span<const std::int32_t> labels, int k);

  /// Changes to a finer screen, whose codes are not kept yet.
  void step_down(Precision finer);

  /// Comes before each assigner. Without kept codes, the last one's order of the rows is dropped.
  void prepare(std::size_t reserve);

  /// Before a pass that is the only one: few centers do not repay any codes.
  void expect_single_pass(std::int64_t k);

  /// A streamed block may have other scales and positions in memory than in the last pass.
  void begin_pass(const Rows& rows) { source_.rows = rows; }

  /// The codes of some panels, made in `spare` unless they are kept. A pass asks for each once.
  const Word* codes(std::int64_t first_panel, std::int64_t panels, const Workspace& workspace,
                    Word* spare);
  void end_pass() { filled_ = kept(); }

 private:
  void use(Precision precision);

  core::Memory& memory_;
  std::size_t most_bytes_;
  FittedScaling scaling_;
  ScreenedRows source_;
  Precision precision_{};
  Screen screen_{};
  std::int64_t panel_words_ = 0;
  Buffer<std::int32_t> order_;
  Buffer<Word> codes_;
  bool filled_ = false;
};

}  // namespace warpmeans::cpu
