// Pins the bits of whole calls. The contract suite holds the backends to each other, so without
// these they could all drift together. A digest may change only with a line in CHANGELOG.md, and
// those of `Lloyd` and `Labels` never.
#include <gtest/gtest.h>

#include <cstdint>
#include <cstring>
#include <ostream>
#include <vector>

#include "tests/support/matrix.hpp"

namespace warpmeans::test {
namespace digests {

class Digest {
 public:
  template <class T>
    requires std::is_scalar_v<T>
  Digest& add(T value) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    state_ = random_bits(state_, bits);
    return *this;
  }

  template <class T>
  Digest& add(const std::vector<T>& values) {
    for (const T value : values) add(value);
    return add(values.size());
  }

  template <class Real>
  Digest& add(const Model<Real>& model) {
    add(model.centers.to_host()).add(model.inertia).add(model.sizes);
    return add(model.iterations).add(model.stop_reason);
  }

  template <class Real>
  Digest& add(const Fit<Real>& fit) {
    return add(static_cast<const Model<Real>&>(fit)).add(fit.labels.to_host());
  }

  Digest& add(const MiniBatchState& state) {
    return add(state.means).add(state.weights).add(state.spreads).add(state.rows).add(state.steps);
  }

  /// Silhouettes are left out: they are promised within a tolerance only.
  template <class Real>
  Digest& add(const Sweep<Real>& sweep) {
    for (const SweepModel<Real>& model : sweep) {
      add(static_cast<const Model<Real>&>(model)).add(model.explained_variance);
      if (model.k > 1) add(model.calinski_harabasz).add(model.davies_bouldin);
    }
    add(sweep.suggested_k.value_or(0)).add(sweep.alternatives).add(sweep.range_too_short);
    return add(sweep.strength.value_or(Strength::none));
  }

  bool operator==(std::uint64_t pinned) const { return state_ == pinned; }

  friend std::ostream& operator<<(std::ostream& out, const Digest& digest) {
    return out << "0x" << std::hex << digest.state_;
  }

 private:
  std::uint64_t state_ = 0;
};

template <class Result>
Digest digest(const Result& result) {
  return Digest().add(result);
}

/// Overlapping groups, and a far row in every thousand. No function of the platform's is called.
Table groups(std::int64_t rows, std::int64_t cols, std::int64_t count) {
  Random random(rows + cols);
  Table centers(count, cols);
  for (double& value : centers.values) value = 20 + 6 * random.uniform();
  Table points(rows, cols);
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::int64_t group = random.below(count);
    for (std::int64_t col = 0; col < cols; ++col) {
      double noise = -1.5;
      for (int term = 0; term < 3; ++term) noise += random.uniform();
      points.at(row, col) = centers.at(group, col) + noise * (row % 1000 == 999 ? 12 : 1);
    }
  }
  return points;
}

/// A fifth of them are 0.
std::vector<double> weights_for(std::int64_t rows) {
  Random random(rows);
  std::vector<double> weights(rows);
  for (double& weight : weights) weight = std::max(0.0, 5 * random.uniform() - 1);
  return weights;
}

template <class T>
MatrixView<T> some_rows(const Matrix<T>& points, std::int64_t first, std::int64_t count) {
  return {&points.at(first, 0), count, points.cols};
}

class Pinned : public testing::Test {
 protected:
  const Table narrow_ = groups(6000, 5, 7);
  const Matrix<float> wide_ = groups(3000, 70, 12).as<float>();
  const Device cpu_ = Device::cpu();
};

TEST_F(Pinned, Lloyd) {
  const auto run = [&](const auto& points, FitOptions options) {
    options.centers = some_rows(points, 0, 40);
    return digest(fit(points.view(), options, cpu_));
  };
  EXPECT_EQ(run(narrow_, {}), 0xa57042895bef6dceU);
  EXPECT_EQ(run(wide_, {.tol = 0}), 0x7838be78fa8cf100U);
  EXPECT_EQ(run(wide_, {.metric = Metric::cosine}), 0x9918157643ac9769U);
  EXPECT_EQ(run(narrow_, {.weights = weights_for(narrow_.rows)}), 0x85da1d8702f5254dU);
  EXPECT_EQ(run(narrow_.as<std::uint8_t>(), {}), 0xb1ad8c87ce8c7b4bU);
  EXPECT_EQ(run(wide_.as<Float16>(), {.max_iter = 3}), 0xacf3c23fef44c130U);
  EXPECT_EQ(run(narrow_.as<BFloat16>(), {}), 0x4272f9450e6ba903U);
}

TEST_F(Pinned, Labels) {
  const auto centers = some_rows(wide_, 100, 30);
  const auto labels = predict(wide_.view(), centers, {}, cpu_).to_host();
  EXPECT_EQ(digest(labels), 0xfb8aa4e2b016fb3cU);
  EXPECT_EQ(digest(inertia(wide_.view(), centers, {}, cpu_)), 0x986bdaf7b6ba21d0U);
  EXPECT_EQ(digest(transform(wide_.view(), centers, {}, cpu_).to_host()), 0xfe7dd243a45a6177U);
  EXPECT_EQ(digest(calinski_harabasz(wide_.view(), column_view(labels), {}, cpu_)),
            0xa898dc61cff16d57U);
  EXPECT_EQ(digest(davies_bouldin(wide_.view(), column_view(labels), {}, cpu_)),
            0xffcc760688a3a137U);
}

TEST_F(Pinned, Seedings) {
  const auto run = [&](const AnyMatrix& points, const SeedOptions& options) {
    return digest(kmeans_plusplus(points, options, cpu_));
  };
  EXPECT_EQ(run(narrow_.view(), {.k = 600, .seed = 1}), 0x2b7d894228050e45U);
  EXPECT_EQ(run(wide_.view(), {.k = 20, .seed = 2, .trials = 1}), 0x75a21222ef838894U);
  EXPECT_EQ(run(wide_.view(), {.k = 20, .metric = Metric::cosine}), 0xcc768742074e13e1U);
  EXPECT_EQ(run(narrow_.view(), {.k = 50, .weights = weights_for(narrow_.rows)}),
            0x99c08dfd11ea4f95U);
}

TEST_F(Pinned, Fits) {
  const auto run = [&](const auto& points, const FitOptions& options) {
    return digest(fit(points.view(), options, cpu_));
  };
  EXPECT_EQ(run(narrow_, {.k = 9}), 0x5e409ddb5734240aU);
  EXPECT_EQ(run(groups(200, 3, 4), {.k = 6, .seed = 1}), 0xc6919641776f515cU);
  EXPECT_EQ(run(groups(140'000, 2, 5).as<float>(), {.k = 5}), 0xc94c09d876693c3U);
  EXPECT_EQ(run(wide_, {.k = 16, .n_init = 3, .metric = Metric::cosine}), 0x1cafeaa06c29e0ccU);
  EXPECT_EQ(run(wide_, {.k = 16, .init = Init::random_rows, .refine = false}), 0xf8638889854923d3U);
  EXPECT_EQ(run(narrow_, {.k = 9, .weights = weights_for(narrow_.rows)}), 0x6496a4eaedbf421cU);
}

TEST_F(Pinned, Sweeps) {
  const auto run = [&](const auto& points, SweepOptions options) {
    options.silhouette = SilhouetteMode::none;
    return digest(sweep(points.view(), options, cpu_));
  };
  EXPECT_EQ(run(narrow_, {.k_max = 9}), 0x2187547b485b7fd9U);
  EXPECT_EQ(run(groups(1500, 4, 1), {.k_max = 5}), 0x9c2775356f74b8deU);
  EXPECT_EQ(run(wide_, {.ks = {3, 12, 14}, .n_init = 2, .metric = Metric::cosine}),
            0x39f330dde3b8df9bU);
  EXPECT_EQ(run(narrow_, {.k_max = 4, .weights = weights_for(narrow_.rows)}), 0xb500a577efa76fd5U);
}

TEST_F(Pinned, MiniBatches) {
  const auto run = [&](const auto& points, const MiniBatchOptions& options) {
    const auto result = minibatch_fit(points.view(), options, cpu_);
    return digest(result).add(result.state);
  };
  EXPECT_EQ(run(groups(60'000, 4, 9).as<float>(), {.k = 9}), 0x37dafe66be290ad7U);
  EXPECT_EQ(run(narrow_, {.k = 7, .batch_size = 6000}), 0xb6add2addaf0c07U);
  EXPECT_EQ(run(wide_, {.k = 30, .n_init = 2, .batch_size = 256, .metric = Metric::cosine}),
            0x134f55fc60e5feddU);
  EXPECT_EQ(run(narrow_, {.k = 12, .batch_size = 200, .weights = weights_for(narrow_.rows)}),
            0xff2dbc9fb4d20320U);

  MiniBatchState state;
  Digest stream;
  for (std::int64_t first = 0; first < narrow_.rows; first += 1000) {
    stream.add(
        partial_fit(state, some_rows(narrow_, first, 1000), {.k = 10, .batch_size = 400}, cpu_));
  }
  EXPECT_EQ(stream.add(state), 0x2e11fa1c705147b4U);
}

}  // namespace digests
}  // namespace warpmeans::test
