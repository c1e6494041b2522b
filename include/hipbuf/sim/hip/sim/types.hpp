// HIP's types and constants. Statuses and flags have ROCm's values.
#pragma once

#include <cstddef>

#include "language.hpp"

#define HIP_VERSION_MAJOR 6
#define HIP_VERSION_MINOR 2
#define HIP_VERSION_PATCH 0
#define HIP_VERSION (HIP_VERSION_MAJOR * 10000000 + HIP_VERSION_MINOR * 100000 + HIP_VERSION_PATCH)

// NOLINTBEGIN(readability-identifier-naming): the names are HIP's

#define HIPBUF_SIM_STATUSES(X)                                                                   \
  X(hipSuccess, 0, "no error")                                                                   \
  X(hipErrorInvalidValue, 1, "invalid argument")                                                 \
  X(hipErrorOutOfMemory, 2, "out of memory")                                                     \
  X(hipErrorNotInitialized, 3, "initialization error")                                           \
  X(hipErrorDeinitialized, 4, "the driver is shutting down")                                     \
  X(hipErrorInvalidConfiguration, 9, "invalid launch configuration")                             \
  X(hipErrorInvalidPitchValue, 12, "invalid pitch")                                              \
  X(hipErrorInvalidSymbol, 13, "invalid device symbol")                                          \
  X(hipErrorInvalidDevicePointer, 17, "invalid device pointer")                                  \
  X(hipErrorInvalidMemcpyDirection, 21, "invalid copy direction")                                \
  X(hipErrorInsufficientDriver, 35, "the driver is too old")                                     \
  X(hipErrorInvalidDeviceFunction, 98, "invalid device function")                                \
  X(hipErrorNoDevice, 100, "no device was detected")                                             \
  X(hipErrorInvalidDevice, 101, "invalid device ordinal")                                        \
  X(hipErrorInvalidImage, 200, "invalid code object")                                            \
  X(hipErrorInvalidContext, 201, "invalid device context")                                       \
  X(hipErrorNoBinaryForGpu, 209, "no code object suits the device")                              \
  X(hipErrorPeerAccessUnsupported, 217, "these devices cannot access each other")                \
  X(hipErrorFileNotFound, 301, "file not found")                                                 \
  X(hipErrorInvalidHandle, 400, "invalid or stale handle")                                       \
  X(hipErrorIllegalState, 401, "the operation is not allowed in this state")                     \
  X(hipErrorNotFound, 500, "named symbol not found")                                             \
  X(hipErrorNotReady, 600, "not ready")                                                          \
  X(hipErrorIllegalAddress, 700, "illegal memory access")                                        \
  X(hipErrorLaunchOutOfResources, 701, "the launch needs too many resources")                    \
  X(hipErrorPeerAccessAlreadyEnabled, 704, "peer access is already enabled")                     \
  X(hipErrorPeerAccessNotEnabled, 705, "peer access is not enabled")                             \
  X(hipErrorHostMemoryAlreadyRegistered, 712, "part of the host range is already pinned")        \
  X(hipErrorHostMemoryNotRegistered, 713, "the host range is not registered")                    \
  X(hipErrorLaunchFailure, 719, "queued work failed")                                            \
  X(hipErrorCooperativeLaunchTooLarge, 720, "the grid does not fit on the device at once")       \
  X(hipErrorNotSupported, 801, "operation not supported")                                        \
  X(hipErrorStreamCaptureUnsupported, 900, "the operation is not allowed during stream capture") \
  X(hipErrorStreamCaptureInvalidated, 901, "an earlier error invalidated the capture")           \
  X(hipErrorStreamCaptureMerge, 902, "the operation would merge two captures")                   \
  X(hipErrorStreamCaptureUnmatched, 903, "the capture did not begin on this stream")             \
  X(hipErrorStreamCaptureUnjoined, 904, "a stream that joined the capture was not joined back")  \
  X(hipErrorStreamCaptureIsolation, 905, "the dependency crosses the boundary of a capture")     \
  X(hipErrorStreamCaptureImplicit, 906, "the null stream would depend on a captured stream")     \
  X(hipErrorCapturedEvent, 907, "the event was last recorded in a capture")                      \
  X(hipErrorStreamCaptureWrongThread, 908, "the capture began on another thread")                \
  X(hipErrorUnknown, 999, "unknown error")

#define HIPBUF_SIM_ENUMERATOR(name, value, text) name = (value),
enum [[nodiscard]] hipError_t : int {
  HIPBUF_SIM_STATUSES(HIPBUF_SIM_ENUMERATOR) hipErrorMemoryAllocation = hipErrorOutOfMemory,
  hipErrorInvalidResourceHandle = hipErrorInvalidHandle,
};
#undef HIPBUF_SIM_ENUMERATOR

using hipStream_t = struct ihipStream_t*;
using hipEvent_t = struct ihipEvent_t*;
using hipMemPool_t = struct ihipMemPool_t*;
using hipGraph_t = struct ihipGraph_t*;
using hipGraphExec_t = struct ihipGraphExec_t*;
using hipGraphNode_t = struct ihipGraphNode_t*;
using hipModule_t = struct ihipModule_t*;
using hipFunction_t = struct ihipFunction_t*;
using hipArray_t = struct ihipArray_t*;
using hipDeviceptr_t = void*;
using hipStreamCallback_t = void (*)(hipStream_t, hipError_t, void*);

#define hipStreamPerThread (reinterpret_cast<hipStream_t>(2))

#define hipStreamDefault 0  // a literal, since programs also pass it as the null stream
inline constexpr unsigned hipStreamNonBlocking = 1;
inline constexpr unsigned hipEventDefault = 0, hipEventBlockingSync = 1, hipEventDisableTiming = 2;
inline constexpr unsigned hipHostMallocDefault = 0, hipHostMallocPortable = 1, hipHostMallocMapped = 2;
inline constexpr unsigned hipHostRegisterDefault = 0, hipHostRegisterPortable = 1, hipHostRegisterMapped = 2;
inline constexpr unsigned hipMemAttachGlobal = 1, hipMemAttachHost = 2;

enum hipMemcpyKind {
  hipMemcpyHostToHost,
  hipMemcpyHostToDevice,
  hipMemcpyDeviceToHost,
  hipMemcpyDeviceToDevice,
  hipMemcpyDefault,
};

enum hipMemoryType { hipMemoryTypeUnregistered, hipMemoryTypeHost, hipMemoryTypeDevice, hipMemoryTypeManaged };

struct hipPointerAttribute_t {
  hipMemoryType type;
  int device;
  void* devicePointer;
  void* hostPointer;
  int isManaged;
  unsigned allocationFlags;
};

enum hipPointer_attribute { HIP_POINTER_ATTRIBUTE_BUFFER_ID = 7 };

struct hipPitchedPtr {
  void* ptr;
  std::size_t pitch, xsize, ysize;
};

struct hipExtent {
  std::size_t width, height, depth;
};

struct hipPos {
  std::size_t x, y, z;
};

struct hipMemcpy3DParms {
  hipArray_t srcArray;
  hipPos srcPos;
  hipPitchedPtr srcPtr;
  hipArray_t dstArray;
  hipPos dstPos;
  hipPitchedPtr dstPtr;
  hipExtent extent;
  hipMemcpyKind kind;
};

enum hipDeviceAttribute_t {
  hipDeviceAttributeClockRate,
  hipDeviceAttributeComputeCapabilityMajor,
  hipDeviceAttributeComputeCapabilityMinor,
  hipDeviceAttributeConcurrentManagedAccess,
  hipDeviceAttributeCooperativeLaunch,
  hipDeviceAttributeManagedMemory,
  hipDeviceAttributeMaxBlockDimX,
  hipDeviceAttributeMaxBlockDimY,
  hipDeviceAttributeMaxBlockDimZ,
  hipDeviceAttributeMaxGridDimX,
  hipDeviceAttributeMaxGridDimY,
  hipDeviceAttributeMaxGridDimZ,
  hipDeviceAttributeMaxPitch,
  hipDeviceAttributeMaxSharedMemoryPerBlock,
  hipDeviceAttributeMaxThreadsPerBlock,
  hipDeviceAttributeMaxThreadsPerMultiProcessor,
  hipDeviceAttributeMemoryPoolsSupported,
  hipDeviceAttributeMultiprocessorCount,
  hipDeviceAttributeWarpSize,
  hipDeviceAttributeVirtualMemoryManagementSupported,
  hipDeviceAttributePageableMemoryAccess,
};

struct hipDeviceProp_t {
  char name[256];
  char gcnArchName[256];
  std::size_t totalGlobalMem, sharedMemPerBlock, memPitch;
  int warpSize, maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3], maxThreadsPerMultiProcessor;
  int regsPerBlock, cooperativeLaunch;
  int major, minor, multiProcessorCount, clockRate, managedMemory, concurrentManagedAccess;
};

struct hipFuncAttributes {
  std::size_t constSizeBytes, localSizeBytes, sharedSizeBytes;
  int maxDynamicSharedSizeBytes, maxThreadsPerBlock, numRegs;
};

enum hipFunction_attribute {
  HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
  HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
  HIP_FUNC_ATTRIBUTE_CONST_SIZE_BYTES,
  HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
  HIP_FUNC_ATTRIBUTE_NUM_REGS,
};

enum hipStreamUpdateCaptureDependenciesFlags { hipStreamAddCaptureDependencies, hipStreamSetCaptureDependencies };

enum hipMemAllocationType { hipMemAllocationTypeInvalid, hipMemAllocationTypePinned };
enum hipMemAllocationHandleType { hipMemHandleTypeNone };
enum hipMemLocationType { hipMemLocationTypeInvalid, hipMemLocationTypeDevice };
enum hipMemPoolAttr { hipMemPoolAttrReleaseThreshold = 4 };

struct hipMemLocation {
  hipMemLocationType type;
  int id;
};

struct hipMemPoolProps {
  hipMemAllocationType allocType;
  hipMemAllocationHandleType handleTypes;
  hipMemLocation location;
};

enum hipMemAllocationGranularity_flags { hipMemAllocationGranularityMinimum, hipMemAllocationGranularityRecommended };
enum hipMemAccessFlags { hipMemAccessFlagsProtReadWrite = 3 };
using hipMemGenericAllocationHandle_t = struct ihipMemGenericAllocationHandle*;

struct hipMemAllocationProp {
  hipMemAllocationType type;
  hipMemLocation location;
};

struct hipMemAccessDesc {
  hipMemLocation location;
  hipMemAccessFlags flags;
};

enum hipMemoryAdvise {
  hipMemAdviseSetReadMostly = 1,
  hipMemAdviseUnsetReadMostly,
  hipMemAdviseSetPreferredLocation,
  hipMemAdviseUnsetPreferredLocation,
  hipMemAdviseSetAccessedBy,
  hipMemAdviseUnsetAccessedBy,
  hipMemAdviseSetCoarseGrain = 100,
  hipMemAdviseUnsetCoarseGrain,
};
inline constexpr int hipCpuDeviceId = -1;

struct hipIpcMemHandle_t {
  char reserved[64];
};
inline constexpr unsigned hipIpcMemLazyEnablePeerAccess = 1;

enum hipStreamCaptureMode { hipStreamCaptureModeGlobal, hipStreamCaptureModeThreadLocal, hipStreamCaptureModeRelaxed };
enum hipStreamCaptureStatus {
  hipStreamCaptureStatusNone,
  hipStreamCaptureStatusActive,
  hipStreamCaptureStatusInvalidated,
};

// NOLINTEND(readability-identifier-naming)
