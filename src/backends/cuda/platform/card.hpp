// Finding a card, making it current, and taking memory from it.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "warpmeans/allocator.hpp"
#include "warpmeans/device.hpp"
#include "warpmeans/view.hpp"

namespace warpmeans::cuda {

/// The card that serves a call. Throws DeviceError if there is none, or if it lacks the input.
int choose_card(const AnyMatrix& points, const Device& device);

/// Throws DeviceError unless card `ordinal` holds `data`.
void check_on_card(const char* name, const void* data, int ordinal);

/// While the program captures a graph on some stream, CUDA by default refuses every thread's
/// cudaMalloc, cudaFree and waits, and spoils that capture. Ours have no part in it, so this lifts
/// the ban for the calling thread.
class BesideCaptures {
 public:
  BesideCaptures() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  ~BesideCaptures() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  BesideCaptures(const BesideCaptures&) = delete;
  BesideCaptures& operator=(const BesideCaptures&) = delete;

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// Makes a card current for one call. At its end it waits for the stream, so that nothing reads the
/// caller's memory after an exception, and puts the caller's card back. Throws DeviceError if the
/// stream is being captured, and leaves that capture intact.
class CardScope {
 public:
  CardScope(int ordinal, cudaStream_t stream);
  ~CardScope();
  CardScope(const CardScope&) = delete;
  CardScope& operator=(const CardScope&) = delete;

 private:
  BesideCaptures beside_captures_;
  int ordinal_;
  int callers_ = 0;
  cudaStream_t stream_;
};

/// The default source of working memory: the card's stream-ordered pool.
std::shared_ptr<Allocator> pool_allocator();

/// A pool of its own on a card. Unlike the card's, it keeps what is freed for as long as it lasts.
std::shared_ptr<Allocator> keeping_allocator(int ordinal);

/// The default source of results. They are tied to no stream, and can be freed from any thread.
std::shared_ptr<Allocator> result_allocator(int ordinal);

}  // namespace warpmeans::cuda
