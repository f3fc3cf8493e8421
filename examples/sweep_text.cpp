// An elbow sweep with silhouettes over a matrix of numbers in a text file.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>
#include <warpmeans/warpmeans.hpp>

namespace wm = warpmeans;

namespace {

constexpr const char* usage = R"(usage: sweep_text [-k MIN..MAX] [FILE]

Prints inertia and silhouette for each k (1..12 by default). FILE holds one row of
numbers per line, separated by commas or blanks. Lines that are empty or start with
"# " are ignored. The FILE - is standard input. With no FILE, data is generated.
)";

struct Matrix {
  std::vector<double> values;
  std::size_t cols = 0;
};

/// True if all of `text` is a number.
template <class Number>
bool parse(std::string_view text, Number& number) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end();
}

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r") + 1);
}

/// Appends the cells of `line`, and returns how many there are.
std::size_t read_row(std::string_view line, const std::string& place, std::vector<double>& values) {
  const char* separators = line.find(',') != std::string_view::npos ? "," : " \t";
  for (std::size_t count = 1;; ++count) {
    const std::size_t end = line.find_first_of(separators);
    const std::string_view cell = trim(line.substr(0, end));
    if (!parse(cell, values.emplace_back()) || !std::isfinite(values.back())) {
      throw std::runtime_error(place + ", cell " + std::to_string(count) + ": \"" +
                               std::string(cell.substr(0, 40)) +
                               "\" is not a finite number. Write numbers like -1234.5, with commas "
                               "or blanks between them, and start a header with \"# \"");
    }
    if (end == std::string_view::npos) return count;
    line = trim(line.substr(end + 1));
  }
}

Matrix read_matrix(const std::string& path) {
  std::ifstream file(path == "-" ? "/dev/stdin" : path);
  Matrix matrix;
  std::string text;
  for (std::size_t number = 1; std::getline(file, text); ++number) {
    const std::string_view line = trim(text);
    // The blank tells a comment from a spreadsheet's #N/A, whose row must not vanish.
    if (line.empty() || line == "#" || line.starts_with("# ")) continue;
    const std::string place = path + ", line " + std::to_string(number);
    const std::size_t cells = read_row(line, place, matrix.values);
    if (matrix.cols != 0 && cells != matrix.cols) {
      throw std::runtime_error(place + ": expected " + std::to_string(matrix.cols) +
                               " cells, as in the rows above, but found " + std::to_string(cells));
    }
    matrix.cols = cells;
  }
  if (!file.eof()) throw std::runtime_error("cannot read " + path);
  if (matrix.cols == 0) throw std::runtime_error(path + " holds no rows");
  return matrix;
}

Matrix generate_matrix() {
  constexpr std::size_t clusters = 5;
  std::printf("No file given: generating %zu Gaussian clusters.\n", clusters);
  std::mt19937 engine(1);
  std::normal_distribution<double> noise;
  Matrix matrix{{}, 16};
  for (std::size_t row = 0; row < 200'000; ++row) {
    for (std::size_t col = 0; col < matrix.cols; ++col) {
      matrix.values.push_back(noise(engine) + (col % clusters == row % clusters ? 6 : 0));
    }
  }
  return matrix;
}

void print_sweep(const Matrix& matrix, const wm::SweepOptions& options) {
  const std::size_t rows = matrix.values.size() / matrix.cols;
  const wm::MatrixView<double> points{matrix.values.data(), rows, matrix.cols};
  const auto curve = wm::sweep(points, options);

  std::printf("%zu rows, %zu columns\n", rows, matrix.cols);
  std::printf("%5s %15s %11s  %s\n", "k", "inertia", "iterations", "silhouette");
  for (const auto& model : curve) {
    std::printf("%5d %15.8g %11d", model.k, model.inertia, model.iterations);
    if (!std::isnan(model.silhouette)) std::printf(" %7.4f", model.silhouette);
    if (model.silhouette_estimated) std::printf(" +/- %.4f", model.silhouette_standard_error);
    std::printf("\n");
  }
  if (curve.suggested_k) {
    const char* strength = curve.strength == wm::Strength::clear  ? "clear"
                           : curve.strength == wm::Strength::weak ? "weak"
                                                                  : "none";
    std::printf("suggested k: %d (strength: %s)\n", *curve.suggested_k, strength);
  }
  if (curve.range_too_short) std::printf("there may be more groups: try larger k\n");
}

}  // namespace

int main(int argc, char** argv) try {
  wm::SweepOptions options;
  std::vector<std::string> paths;
  for (int i = 1; i < argc; ++i) {
    const std::string_view argument = argv[i];
    if (argument == "-h" || argument == "--help") return std::fputs(usage, stdout) < 0;
    if (argument != "-k") {
      paths.emplace_back(argument);
      continue;
    }
    const std::string_view range = i + 1 < argc ? argv[++i] : "";
    const std::size_t dots = range.find("..");
    if (!parse(range.substr(0, dots), options.k_min) ||
        !parse(dots == std::string_view::npos ? range : range.substr(dots + 2), options.k_max)) {
      throw std::runtime_error("-k takes a number or a range such as 2..10");
    }
  }
  if (paths.size() > 1) throw std::runtime_error(std::string("too many arguments\n") + usage);
  print_sweep(paths.empty() ? generate_matrix() : read_matrix(paths.front()), options);
} catch (const std::exception& error) {
  std::cerr << "sweep_text: " << error.what() << '\n';
  return 1;
}
