// One small call of each public function, for tests that interrupt it at every turn.
// `save_model` and `load_model` are left out: the JSON library allocates in a destructor, so an
// exhausted heap can end the process there.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tests/contract/harness.hpp"

namespace warpmeans::test {

/// It is placed beforehand, so that only the function's own requests fail.
struct SmallInput {
  SmallInput(Call& call, const Effort& effort);

  /// Too many columns for the narrow screens, so that copies of the rows are made.
  AnyMatrix points;
  AnyMatrix two_columns;
  /// Enough rows for refinement to work on the device.
  AnyMatrix many_points;
  /// On the CPU, enough work for threads.
  AnyMatrix large_points;
  AnyMatrix centers;
  Weights weights;
  MatrixView<std::int32_t> labelings;
};

struct PublicFunction {
  std::string name;
  std::function<Outcome(const SmallInput&, const ProgressCallback&, const Device&)> run;
  /// Whether it takes a source of rows and a communicator.
  bool splits = true;
};

const std::vector<PublicFunction>& public_functions();

/// Their positions in that list.
std::vector<std::size_t> functions_that_split();

/// The first and the last target, and if the function allows, the first with streamed rows.
std::vector<Rank> ways_to_run(const PublicFunction& function, const Family& family);

/// Which of `count` occasions, numbered from 1, a test tries: a sample that spans them, or with
/// WARPMEANS_EVERY_FAILURE=1 all.
std::vector<std::int64_t> occasions(std::int64_t count, const Effort& effort);

}  // namespace warpmeans::test
