// The library's messages, with the names that Python's callers know.
#pragma once

#include <cmath>
#include <map>
#include <string>

#include "warpmeans/error.hpp"

namespace warpmeans::python {

inline std::string python_name(const std::string& argument) {
  const std::map<std::string, std::string> names{
      {"k", "n_clusters"},      {"trials", "n_local_trials"}, {"threads", "n_threads"},
      {"seed", "random_state"}, {"weights", "sample_weight"}, {"points", "X"}};
  const auto found = names.find(argument);
  return found == names.end() ? argument : found->second;
}

inline std::string describe(const InvalidArgument& error) {
  return python_name(error.argument()) + " " + error.problem();
}

inline std::string describe(const InvalidData& error) {
  const std::string name =
      error.matrix() == "centers" ? "init or cluster_centers_" : python_name(error.matrix());
  std::string text = InvalidData(name, error.row(), error.column(), error.problem()).what();
  const double value = error.value().value_or(0);
  if (error.matrix() != "points" || std::isfinite(value)) return text;
  // Callers of scikit-learn look for these words.
  return (std::isnan(value) ? "Input X contains NaN: " : "Input X contains infinity: ") + text;
}

}  // namespace warpmeans::python
