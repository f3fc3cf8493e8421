// Ward's method: uniting the clusters whose union raises the inertia least.
#pragma once

#include <cstdint>
#include <vector>

#include "data/dataset.hpp"

namespace warpmeans::core {

/// Uniting clusters of weights a and b raises the inertia by this times the squared distance of
/// their means.
inline double ward_factor(double a, double b) { return a > 0 ? a * b / (a + b) : 0; }

/// Moves `mean`, of weight `kept`, to the mean of its union with `other`. One weight is positive.
void unite_means(double* mean, double kept, const double* other, double added, int cols);

/// The reverse: takes the weight `removed` at `other` out of `mean`, which is left with `rest`.
void withdraw_from_mean(const Dataset& data, double* mean, double rest, const double* other,
                        double removed);

/// Weights should be shares of their total, so that no cost overflows.
struct WeightedMeans {
  Centers means;
  std::vector<double> weights;
};

struct Agglomeration {
  /// The means of the k clusters that are left.
  Centers means;
  /// For each of the original clusters, the one that it is part of.
  std::vector<std::int32_t> owners;
  /// The rise in inertia.
  double cost = 0;
};

/// Unites clusters until k are left. A union has the number of its heaviest member among the first
/// k. Those with no such member take the numbers that fall free.
Agglomeration agglomerate(Dataset& data, WeightedMeans clusters, std::int32_t k);

}  // namespace warpmeans::core
