// NCCL's collectives between threads, for one communicator at a time. Parameters have the names that NCCL declares.

#include <cuda_runtime.h>

#include <memory>
#include <vector>

#include "support/thread_cluster.hpp"

#ifdef CDIB_WITH_NCCL
#include <nccl.h>

struct ncclComm {
  cdib::test::ThreadRank rank;
};

namespace {

constexpr int rig_ranks = rig::gpus;
constexpr char id_mark = 42;
std::shared_ptr<cdib::test::ThreadRank::Meeting> meeting;

/// A collective is work of its stream, but here it is done by the caller, since it waits for another thread.
bool take_turn(cudaStream_t stream) {
  rig::enqueue(stream, [] {});
  return cudaStreamSynchronize(stream) == cudaSuccess;
}

void copy(void* to, const void* from, std::size_t bytes, const void* on_device) {
  rig::touch(on_device, bytes, [=] { std::memcpy(to, from, bytes); });
}

}  // namespace

const char* ncclGetErrorString(ncclResult_t /*result*/) { return "refused by the rig"; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* uniqueId) {
  meeting = std::make_shared<cdib::test::ThreadRank::Meeting>(rig_ranks);
  uniqueId->internal[0] = id_mark;
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int nranks, ncclUniqueId commId, int rank) {
  rig::require(nranks == rig_ranks && commId.internal[0] == id_mark, "a rank joins without the first one's id");
  *comm = new ncclComm{{meeting, rank}};
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t /*comm*/, ncclResult_t* asyncError) {
  *asyncError = rig::machine.peer_failed ? ncclRemoteError : ncclSuccess;
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* sendbuff, void* recvbuff, std::size_t count, ncclDataType_t datatype,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  rig::require(sendbuff == recvbuff && datatype == ncclFloat && op == ncclSum, "only sums in place are emulated");
  if (!rig::on_device(recvbuff, count * sizeof(float))) return ncclInvalidArgument;
  if (!take_turn(stream)) return ncclUnhandledCudaError;
  std::vector<float> values(count);
  copy(values.data(), recvbuff, count * sizeof(float), recvbuff);
  comm->rank.sum(values);
  copy(recvbuff, values.data(), count * sizeof(float), recvbuff);
  return ncclSuccess;
}

ncclResult_t ncclAllGather(const void* sendbuff, void* recvbuff, std::size_t sendcount, ncclDataType_t datatype,
                           ncclComm_t comm, cudaStream_t stream) {
  rig::require(datatype == ncclChar, "only bytes are gathered");
  if (!rig::on_device(sendbuff, sendcount) || !rig::on_device(recvbuff, sendcount * rig_ranks))
    return ncclInvalidArgument;
  if (!take_turn(stream)) return ncclUnhandledCudaError;
  std::vector<std::byte> mine(sendcount), everyones(sendcount * rig_ranks);
  copy(mine.data(), sendbuff, mine.size(), sendbuff);
  comm->rank.gather(mine, everyones);
  copy(recvbuff, everyones.data(), everyones.size(), recvbuff);
  return ncclSuccess;
}
#endif
