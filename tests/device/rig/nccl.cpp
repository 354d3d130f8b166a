// NCCL's collectives between threads, for one communicator at a time. Parameters have the names that NCCL declares.

#include <cuda_runtime.h>

#include <memory>

#include "support/thread_cluster.hpp"

constexpr int rig_ranks = 2;

cudaError_t cudaGetDeviceCount(int* count) {
  *count = rig_ranks;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) { return device < rig_ranks ? cudaSuccess : cudaErrorInvalidDevice; }

#ifdef CDIB_WITH_NCCL
#include <nccl.h>

struct ncclComm {
  cdib::test::ThreadRank rank;
};

namespace {

constexpr char id_mark = 42;
std::shared_ptr<cdib::test::ThreadRank::Meeting> meeting;

/// A collective is work of its stream, but here it is done by the caller, since it waits for another thread.
bool take_turn(cudaStream_t stream) {
  rig::enqueue(stream, [] {});
  return cudaStreamSynchronize(stream) == cudaSuccess;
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

ncclResult_t ncclAllReduce(const void* sendbuff, void* recvbuff, std::size_t count, ncclDataType_t datatype,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  rig::require(sendbuff == recvbuff && datatype == ncclFloat && op == ncclSum, "only sums in place are emulated");
  if (!rig::on_device(recvbuff, count * sizeof(float))) return ncclInvalidArgument;
  if (!take_turn(stream)) return ncclUnhandledCudaError;
  comm->rank.sum({static_cast<float*>(recvbuff), count});
  return ncclSuccess;
}

ncclResult_t ncclAllGather(const void* sendbuff, void* recvbuff, std::size_t sendcount, ncclDataType_t datatype,
                           ncclComm_t comm, cudaStream_t stream) {
  rig::require(datatype == ncclChar, "only bytes are gathered");
  if (!rig::on_device(sendbuff, sendcount) || !rig::on_device(recvbuff, sendcount * rig_ranks))
    return ncclInvalidArgument;
  if (!take_turn(stream)) return ncclUnhandledCudaError;
  comm->rank.gather({static_cast<const std::byte*>(sendbuff), sendcount},
                    {static_cast<std::byte*>(recvbuff), sendcount * rig_ranks});
  return ncclSuccess;
}
#endif
