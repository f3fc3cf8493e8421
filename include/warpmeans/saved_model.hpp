// Preprocessing steps and centers together, and the file that holds them: see docs/model-format.md.
#pragma once

#include <cstdint>
#include <string>
#include <system_error>
#include <vector>

#include "warpmeans/error.hpp"
#include "warpmeans/metric.hpp"
#include "warpmeans/steps.hpp"

namespace warpmeans {

/// A model file cannot be read or written, is damaged, or comes from a newer release.
class ModelFileError : public Error {
 public:
  ModelFileError(const std::string& path, const std::string& problem, std::error_code code = {})
      : Error("the model file '" + path + "' " + problem + (code ? ": " + code.message() : "")),
        problem_(problem),
        code_(code) {}

  /// Such as "cannot be written".
  [[nodiscard]] const std::string& problem() const noexcept { return problem_; }
  /// The system's reason, if a system call failed.
  [[nodiscard]] std::error_code code() const noexcept { return code_; }

 private:
  std::string problem_;
  std::error_code code_;
};

struct SavedModel {
  /// The name of each column that enters the first step, in UTF-8.
  std::vector<std::string> columns;
  /// A JSON object that says how a table becomes those columns. The library only carries it.
  std::string table = "{}";
  std::vector<Step> steps{};
  Metric metric = Metric::euclidean;
  /// Row-major, with as many columns as leave the last step.
  std::vector<double> centers{};

  /// The centers as a matrix. Throws InvalidArgument if the model's parts do not fit together.
  [[nodiscard]] MatrixView<double> centers_view() const;
};

/// Replaces the file at `path` in one step: a reader finds the old contents or the new, whole.
/// Throws InvalidArgument for an inconsistent model, and ModelFileError if it cannot be written.
void save_model(const SavedModel& model, const std::string& path);

/// Throws ModelFileError.
SavedModel load_model(const std::string& path);

/// The rows after all of the model's steps, each carried out in float64. They are row-major, where
/// the input lives. Blocks.
Buffer<double> transform(const AnyMatrix& points, const SavedModel& model,
                         const StepOptions& options = {}, const Device& device = Device::best());

/// The center nearest to each of those rows, where the input lives. Blocks.
Buffer<std::int32_t> predict(const AnyMatrix& points, const SavedModel& model,
                             const StepOptions& options = {},
                             const Device& device = Device::best());

}  // namespace warpmeans
