// model.json, as docs/model-format.md describes it. The only file that includes the JSON library.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "algorithms/saved_model/files.hpp"
#include "data/dataset.hpp"
#include "warpmeans/saved_model.hpp"

namespace warpmeans {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* format_name = "warpmeans-model";
constexpr std::int64_t format_version = 2;
/// Writing JSON recurses, so nesting has to be bounded.
constexpr int deepest_nesting = 64;
/// About 150 million numbers.
constexpr std::size_t largest_file = std::size_t{4} << 30;

void check_size(std::size_t bytes, const std::string& path) {
  if (bytes <= largest_file) return;
  throw ModelFileError(path, "takes " + std::to_string(bytes) + " bytes, but the limit is 4 GiB");
}

/// `text` is a string or an open file, and `depth` is where it lies within the model file.
template <class Text>
Json parse(const std::string& name, const Text& text, int depth) {
  const auto bounded = [&](int below, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth + below > deepest_nesting) throw InvalidArgument(name, "is nested too deeply");
    return true;
  };
  try {
    return Json::parse(text, bounded);
  } catch (const Json::exception& error) {
    // nlohmann::json gives the line, the column and the reason only as text. That text begins with
    // an error code, and may end with a quotation of binary data: both are left out.
    std::string cause = error.what();
    cause = cause.substr(cause.find(' ') + 1);
    throw InvalidArgument(name, "is not valid JSON: " + cause.substr(0, cause.find("; last read")));
  }
}

void expect(bool holds, const std::string& name, const std::string& kind) {
  if (!holds) throw InvalidArgument(name, "must be " + kind);
}

const Json& member(const Json& object, const std::string& name) {
  const auto found = object.find(name);
  if (found == object.end()) throw InvalidArgument(name, "is missing");
  return *found;
}

const Json& array_of(const Json& value, const std::string& name) {
  expect(value.is_array(), name, "a list");
  return value;
}

std::string text_of(const Json& value, const std::string& name) {
  expect(value.is_string(), name, "text");
  return value.get<std::string>();
}

std::vector<double> numbers_of(const Json& list, const std::string& name) {
  std::vector<double> values;
  for (const Json& value : array_of(list, name)) {
    expect(value.is_number(), name, "made of numbers");
    values.push_back(value.get<double>());
  }
  return values;
}

std::vector<double> matrix_of(const Json& rows, const std::string& name, std::int64_t cols) {
  std::vector<double> values;
  for (const Json& row : array_of(rows, name)) {
    expect(row.is_array() && std::ssize(row) == cols, name,
           "rows of " + std::to_string(cols) + " numbers");
    for (const double value : numbers_of(row, name)) values.push_back(value);
  }
  return values;
}

Json list_of(const double* values, std::size_t count) {
  Json list = Json::array();
  for (std::size_t i = 0; i < count; ++i) list.push_back(Json(values[i]));
  return list;
}

Json rows_of(const std::vector<double>& values, std::size_t cols) {
  Json rows = Json::array();
  for (std::size_t i = 0; i < values.size(); i += cols) rows.push_back(list_of(&values[i], cols));
  return rows;
}

/// Whether a step's parameter is written as rows with one number for each input column.
bool is_matrix(const std::string& name) { return name == "components" || name == "donors"; }

Step read_step(const Json& object, std::int64_t cols) {
  expect(object.is_object(), "a step", "an object");
  detail::StepRecord record{text_of(member(object, "kind"), "kind"), cols, {}};
  for (auto entry = object.begin(); entry != object.end(); ++entry) {
    const std::string& name = entry.key();
    if (name == "kind") continue;
    record.parameters[name] =
        is_matrix(name) ? matrix_of(*entry, name, cols) : numbers_of(*entry, name);
  }
  Step step = detail::from_record(record);
  expect(cols_in(step) == cols, "the " + record.kind + " step",
         "for " + std::to_string(cols) + " columns, not " + std::to_string(cols_in(step)));
  return step;
}

Json write_step(const Step& step) {
  const detail::StepRecord record = detail::to_record(step);
  Json object;
  object["kind"] = record.kind;
  for (const auto& [name, values] : record.parameters) {
    object[name] =
        is_matrix(name) ? rows_of(values, record.cols) : list_of(values.data(), values.size());
  }
  return object;
}

/// Parses as it reads, so that a large file of another kind is refused at its first bytes.
Json read_json(const std::string& path) {
  const preprocess::File file = preprocess::open_file(path, "rbe");
  check_size(preprocess::size_of(file), path);
  try {
    return parse("it", file.get(), 0);
  } catch (const InvalidArgument&) {
    preprocess::check_reads(file);
    throw;
  }
}

void check_format(const Json& file, const std::string& path) {
  const auto format = file.find("format");
  if (format == file.end() || !format->is_string() || text_of(*format, "format") != format_name) {
    throw ModelFileError(path, "does not hold a warpmeans model");
  }
  const Json& version = member(file, "version");
  expect(version.is_number_unsigned() && version.get<double>() >= 1, "version",
         "a positive integer");
  if (version.get<double>() > format_version) {
    throw ModelFileError(path, "has version " + version.dump() +
                                   ", but this release reads up to version " +
                                   std::to_string(format_version) + "; upgrade warpmeans");
  }
}

SavedModel read_model(const Json& file) {
  SavedModel model;
  for (const Json& name : array_of(member(file, "columns"), "columns")) {
    model.columns.push_back(text_of(name, "each name in columns"));
  }
  expect(member(file, "table").is_object(), "table", "an object");
  model.table = member(file, "table").dump();

  std::int64_t cols = std::ssize(model.columns);
  for (const Json& step : array_of(member(file, "steps"), "steps")) {
    model.steps.push_back(read_step(step, cols));
    cols = cols_out(model.steps.back());
  }
  const std::string metric = text_of(member(file, "metric"), "metric");
  expect(metric == "euclidean" || metric == "cosine", "metric", "euclidean or cosine");
  model.metric = metric == "cosine" ? Metric::cosine : Metric::euclidean;
  model.centers = matrix_of(member(file, "centers"), "centers", cols);
  static_cast<void>(model.centers_view());
  return model;
}

/// The first version that has all that a model uses, so that older releases read what they can.
std::int64_t version_for(const std::vector<Step>& steps, const Json& table) {
  const auto is_new = [](const Step& step) {
    return std::holds_alternative<SphereStep>(step) ||
           std::holds_alternative<NearestFillStep>(step);
  };
  const auto is_new_column = [](const Json& column) {
    return column.contains("pooled") || (column.contains("kind") && column["kind"] == "list");
  };
  const auto columns = table.find("columns");
  const bool has_new = columns != table.end() && std::ranges::any_of(*columns, is_new_column);
  return has_new || std::ranges::any_of(steps, is_new) ? 2 : 1;
}

std::string write_model(const SavedModel& model) {
  const MatrixView<double> centers = model.centers_view();
  Json table = parse("table", model.table, 1);
  expect(table.is_object(), "table", "a JSON object");
  Json file;
  file["format"] = std::string(format_name);
  file["version"] = version_for(model.steps, table);
  file["columns"] = Json::array();
  for (const std::string& name : model.columns) file["columns"].push_back(Json(name));
  file["table"] = std::move(table);
  file["steps"] = Json::array();
  for (const Step& step : model.steps) file["steps"].push_back(write_step(step));
  file["metric"] = std::string(model.metric == Metric::cosine ? "cosine" : "euclidean");
  file["centers"] = rows_of(model.centers, centers.cols);
  try {
    return file.dump(2) + "\n";
  } catch (const Json::type_error&) {
    throw InvalidArgument("columns", "must have names in UTF-8");
  }
}

}  // namespace

void save_model(const SavedModel& model, const std::string& path) {
  const core::DefaultFloatModes float_modes;
  try {
    const std::string text = write_model(model);
    check_size(text.size(), path);
    preprocess::replace_file(path, text);
  } catch (const std::system_error& error) {
    throw ModelFileError(path, "cannot be written", error.code());
  }
}

SavedModel load_model(const std::string& path) {
  const core::DefaultFloatModes float_modes;
  try {
    const Json file = read_json(path);
    check_format(file, path);
    return read_model(file);
  } catch (const std::system_error& error) {
    throw ModelFileError(path, "cannot be read", error.code());
  } catch (const InvalidArgument& error) {
    throw ModelFileError(path, std::string("is damaged: ") + error.what());
  }
}

}  // namespace warpmeans
