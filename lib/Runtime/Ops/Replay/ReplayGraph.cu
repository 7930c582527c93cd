//===- ReplayGraph.cu - A replay that goes on as a CUDA graph -------------===//
//
// The first passes run as they come, since a short loop would not repay a
// graph. The last of those makes every plan, and the next is recorded. If
// that fails, the host goes on launching them.
//
//===----------------------------------------------------------------------===//

#include "Passes.h"
#include "Runtime/CUDA/CudaDevice.h"
#include "Runtime/Core/Interrupts.h"

#include <chrono>

namespace sgpu::gpu {
namespace {
using Clock = std::chrono::steady_clock;

constexpr uint64_t fewestPasses = 6;
/// Without a test, a graph holds several passes, since launching it takes as
/// long as launching a kernel.
constexpr uint64_t passesTogether = 4, fewestCounted = 100;
/// Nothing can stop a graph, so the host launches it anew this often.
constexpr std::chrono::milliseconds longestLaunch(100);
constexpr const char *recording = "recording a loop";

__global__ void decide(cudaGraphConditionalHandle handle, const int32_t *test,
                       int32_t *passesLeft) {
  cudaGraphSetConditional(handle, (--*passesLeft > 0) & (*test != 0));
}

class GraphReplay final : public Passes {
public:
  GraphReplay(CudaDevice &cuda, uint64_t times, const int32_t *test)
      : Passes(cuda, times, test), cuda(cuda),
        together(test ? 1 : passesTogether),
        firstPasses(fewestPasses + (times - fewestPasses) % together) {}
  ~GraphReplay() override {
    DeviceScope scope(cuda);
    (void)stopRecording();
    if (executable)
      ignore(cudaGraphExecDestroy(executable));
    if (graph)
      ignore(cudaGraphDestroy(graph));
  }

  bool next() override {
    if (isRecording) {
      if (++recorded < together)
        return true;
      if (!instantiate()) {
        cuda.note("replay: by the host, since ", obstacle);
        return true;
      }
      cuda.note("replay: a CUDA graph after ", firstPasses, " passes");
      test ? launchWhile() : launchCounted();
      return false;
    }
    if (!Passes::next())
      return false;
    Clock::time_point now = Clock::now();
    if (done > 1)
      shortestPass = std::min(shortestPass, now - start);
    start = now;
    if (test || times >= fewestCounted) {
      cuda.isRehearsing = done == firstPasses;
      if (done == firstPasses + 1)
        startRecording();
    }
    return true;
  }

  bool survives(const char *message) noexcept override {
    if (isRecording && obstacle.empty())
      obstacle = message;
    return isRecording;
  }

private:
  void startRecording() {
    cudaStream_t &stream = cuda.handles->recorder;
    if (!stream)
      check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking),
            recording);
    check(cudaGraphCreate(&graph, 0), recording);
    check(cudaStreamBeginCaptureToGraph(stream, test ? addWhile() : graph,
                                        nullptr, nullptr, 0,
                                        cudaStreamCaptureModeRelaxed),
          recording);
    cuda.order.beginDetour(stream);
    cuda.isRehearsing = isRecording = true;
  }

  /// Gives the graph of the loop's body.
  cudaGraph_t addWhile() {
    passesLeft = Buffer(cuda, sizeof(int32_t));
    check(cudaGraphConditionalHandleCreate(&handle, graph, 1,
                                           cudaGraphCondAssignDefault),
          recording);
    cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
    loop.conditional.handle = handle;
    loop.conditional.type = cudaGraphCondTypeWhile;
    loop.conditional.size = 1;
    cudaGraphNode_t node = nullptr;
    check(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop),
          recording);
    return loop.conditional.phGraph_out[0];
  }

  cudaError_t stopRecording() {
    cuda.isRehearsing = false;
    if (!std::exchange(isRecording, false))
      return cudaSuccess;
    cudaGraph_t body = nullptr;
    cudaError_t error = cudaStreamEndCapture(cuda.stream, &body);
    ignore(error);
    cuda.order.endDetour();
    // A capture that has failed may have taken its graph along.
    if (error != cudaSuccess)
      graph = nullptr;
    return error;
  }

  bool instantiate() {
    if (test)
      decide<<<1, 1, 0, cuda.stream>>>(handle, test, passesLeft.get<int32_t>());
    cudaError_t error = cudaGetLastError(), ending = stopRecording();
    error = error == cudaSuccess ? ending : error;
    if (error == cudaSuccess && obstacle.empty())
      ignore(error = cudaGraphInstantiate(&executable, graph));
    if (error != cudaSuccess && obstacle.empty())
      obstacle = cudaGetErrorString(error);
    return obstacle.empty();
  }

  void launch() {
    pollInterrupt();
    check(cudaGraphLaunch(executable, cuda.stream), "launching a graph");
  }
  void launchCounted() {
    for (uint64_t pass = firstPasses; pass < times; pass += together)
      launch();
  }
  void launchWhile() {
    auto passes = static_cast<int32_t>(
        longestLaunch / (shortestPass + std::chrono::microseconds(1)) + 1);
    do {
      cuda.fill(passesLeft.get(), 1, &passes, sizeof passes);
      launch();
    } while (holds());
  }

  CudaDevice &cuda;
  uint64_t together, firstPasses, recorded = 0;
  Clock::time_point start;
  Clock::duration shortestPass = longestLaunch;
  bool isRecording = false;
  /// Why the recording is of no use.
  std::string obstacle;
  Buffer passesLeft;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaGraphConditionalHandle handle = 0;
};
} // namespace

std::unique_ptr<Replay> beginReplay(CudaDevice &device, uint64_t times,
                                    const int32_t *test) {
  return std::make_unique<GraphReplay>(device, times, test);
}

} // namespace sgpu::gpu
