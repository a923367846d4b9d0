#include "decide/why/signatures.hpp"

#include <string>
#include <vector>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace slipway::why {
namespace {
namespace known {

using enum FailureClass;
using enum Signature::Role;

// Sources. The others are users' reports, named by their GitHub issues.
constexpr auto xla_errors = "openxla/xla: docs/errors";
constexpr auto xla_codes = "openxla/xla: xla/error/error_codes.h";
constexpr auto megascale = "openxla/xla: docs/megascale/debugging_workflow.md";
constexpr auto maxtest = "AI-Hypercomputer/maxtext: benchmarks/maxtest/getting_started.md";
constexpr auto maxtext = "AI-Hypercomputer/maxtext: src/maxtext/common";
constexpr auto pathways = "AI-Hypercomputer/pathways-utils: pathwaysutils/elastic/elastic.py";
constexpr auto jax = "JAX 0.10.2";
constexpr auto jaxlib = "jaxlib 0.10.2: libjax_common.so";
constexpr auto orbax = "google/orbax: checkpoint/orbax/checkpoint";
constexpr auto tensorstore = "TensorStore 0.1.87";
constexpr auto gcsfuse = "GoogleCloudPlatform/gcs-fuse-csi-driver: docs/troubleshooting.md";
constexpr auto cuda = "CUDA 12.9: libcudart";
constexpr auto nccl = "NVIDIA/nccl: src";
constexpr auto pytorch = "PyTorch's allocators and clip_grad_norm_";
constexpr auto python = "CPython 3.12";
constexpr auto glibc = "glibc";

// Advice that several share.
constexpr auto shrink = "the chips' memory ran out, so use a smaller batch or more chips";
constexpr auto shrink_host = "the host's memory ran out, so hold less in it, or raise --memory";
constexpr auto shrink_shared = "/dev/shm is full, so use fewer loader processes or smaller batches";
constexpr auto check_host =
    "check that node with `slipway cluster validate`, and have its host replaced if this recurs";
constexpr auto check_network = "check the hosts' network with `slipway cluster validate`";
constexpr auto check_name = "check the host name that it looked up, and the cluster's DNS";
constexpr auto out_of_step = "make every worker run the same program, with the same flags";
constexpr auto fix_kernel = "check the indices and the DMAs of its custom kernels";
constexpr auto fix_cuda = "run it with CUDA_LAUNCH_BLOCKING=1 to find the kernel that is at fault";
constexpr auto fit_image = "use an image that was built for this hardware and its driver";
constexpr auto add_to_image = "add what is missing to the image";
constexpr auto fit_mesh = "make the mesh's shape agree with --tpu-type and --num-slices";
constexpr auto fit_checkpoint = "the checkpoint is of another model, so check its path";
constexpr auto check_checkpoint = "check the checkpoint's path, and that its save had finished";
constexpr auto diverged =
    "the numbers diverged, so go back to an earlier checkpoint, and check the data and the "
    "learning rate";
constexpr auto free_space = "free some space, or write large files to a Storage";
constexpr auto check_mount = "check the volume that it was using, and start it again";
constexpr auto look_elsewhere =
    "this worker only waited for another, which had failed, hung or never started";
constexpr auto from_runtime = "the runtime failed, and the lines before this may say why";

constexpr Signature table[] = {
    // Megascale's diagnosis of a hang, and libtpu's of a slice.
    {"likely caused by bad TPU chips", hardware, cause, check_host, megascale},
    {"Potential cause: Bad TPU chips", hardware, cause, check_host, megascale},
    {"likely caused by a networking issue", network, cause, check_network, megascale},
    {"Potential cause: Networking issue", network, cause, check_network, megascale},
    {"likely caused by running different modules", code, cause, out_of_step, megascale},
    {"likely caused by inconsistent HLO module", code, cause,
     "the workers compiled different programs, so compare their dumps from --xla_dump_to",
     megascale},
    {"likely caused by data input stall", storage, cause,
     "check that this host can read its input, and is not throttled", megascale},
    {"SLICE_FAILURE_CHIP_DRIVER_ERROR", hardware, cause, check_host, maxtest},
    {"observed errors are: [Hardware]", hardware, cause, check_host, xla_errors},
    {"observed errors are: [Power]", hardware, cause, check_host, xla_errors},
    {"observed errors are: [Network]", hardware, cause, check_host, xla_errors},
    {"observed errors are: [User]", code, cause,
     "check its custom kernels, and report it to XLA if it has none", xla_errors},
    {"An unexpected leader shows up in the launch group", code, cause, out_of_step, xla_errors},
    {"): BoundsCheck ", code, cause, fix_kernel, xla_errors},
    {"nonzero value upon exit from a Mosaic kernel", code, cause, fix_kernel, xla_errors},
    {"The TPU is already in use", code, cause, "let only one process on each host use the TPU",
     "jax-ml/jax#13260"},
    {"libtpu.so already in use", code, cause, "let only one process on each host use the TPU",
     "jax-ml/jax#10192"},
    {"open(/dev/vfio", hardware, cause,
     "something still holds the chips, so start it in new pods, and have the host replaced if "
     "this recurs",
     "google/gvisor#11545"},
    {"Couldn't open device: /dev/accel", hardware, cause, check_host,
     "marin-community/levanter#1127"},
    {"No accelerator found", hardware, cause, check_host, "marin-community/marin#2618"},

    // GPUs.
    {"uncorrectable ECC error", hardware, cause, check_host, cuda},
    {"uncorrectable NVLink error", hardware, cause, check_host, cuda},
    {"Invalid access of peer GPU memory", hardware, cause, check_host, cuda},
    {"no CUDA-capable device is detected", hardware, cause, check_host, cuda},
    {"busy or unavailable", hardware, cause, check_host, cuda},
    {"system not yet initialized", hardware, cause, check_host, cuda},
    {"Unable to determine the device handle for GPU", hardware, cause, check_host,
     "rwth-i6/returnn#1486"},
    {"an illegal memory access was encountered", code, cause, fix_cuda, cuda},
    {"device-side assert triggered", code, cause, fix_cuda, cuda},
    {"no kernel image is available", code, cause, fit_image, cuda},
    {"CUDA driver version is insufficient", code, cause, fit_image, cuda},
    {"Multiple Ranks are using the same GPU", code, cause, "give each rank a GPU of its own", nccl},
    {"no socket interface found", network, cause, "check NCCL_SOCKET_IFNAME", nccl},
    {"async fatal event", network, cause, check_network, nccl},

    // Storage. TensorStore's errors have XLA's status codes, so these come before those.
    {"No space left on device", storage, cause, free_space, glibc},
    {"Disk quota exceeded", storage, cause, free_space, glibc},
    {"Read-only file system", storage, cause, "attach that Storage as writable, or write elsewhere",
     glibc},
    {"[Errno 107] Transport endpoint is not connected: ", storage, cause,
     "Cloud Storage FUSE has ended, usually for want of memory, so give its sidecar more", gcsfuse},
    {"Stale file handle", storage, cause, check_mount, glibc},
    {"Input/output error", storage, cause, check_mount, glibc},
    {"does not have storage.", storage, cause, "grant the pods' account access to that bucket",
     "google-auth-library-python: system_tests"},
    {"requires that Uniform Bucket Level Access", storage, cause,
     "turn on uniform access for that bucket", gcsfuse},
    {"exceeds the rate limit", storage, cause, "write to that object less often",
     "HumanCellAtlas/data-store#1440"},
    {"Found incomplete checkpoint", storage, cause, check_checkpoint, orbax},
    {"No structure could be identified for the checkpoint", storage, cause, check_checkpoint,
     orbax},
    {"No steps found in", storage, cause, check_checkpoint, orbax},
    {"FileNotFoundError: Checkpoint at", storage, cause, check_checkpoint, orbax},
    {"on-disk value metadata tree structures do not match", code, cause, fit_checkpoint, orbax},
    {"is not compatible with the stored", code, cause, fit_checkpoint, orbax},
    {"Checkpoint path should be absolute", code, cause, "give the checkpoint's whole path", orbax},
    {"OCDBT database", storage, cause, check_checkpoint, tensorstore},
    {"Error writing local file", storage, cause, check_mount, tensorstore},
    {"[tensorstore_spec=", storage, cause, check_checkpoint, tensorstore},

    // Memory.
    {"memory space vmem", device_memory, cause, "use smaller blocks in that kernel", xla_errors},
    {"CompileTimeScopedVmemOom", device_memory, cause, "use smaller blocks in that kernel",
     xla_codes},
    {"CompileTimeHbmOom", device_memory, cause, shrink, xla_codes},
    {"memory space hbm", device_memory, cause, shrink, xla_errors},
    {"unlikely to have enough memory", device_memory, cause, shrink, xla_errors},
    {"Error allocating device buffer", device_memory, cause, shrink, xla_errors},
    {"at the bottom of memory", device_memory, cause, shrink, xla_errors},
    {"exceeds the legitimate user allocatable offset", device_memory, cause,
     "shard its embedding tables further, or use less scratch memory on the SparseCore",
     xla_errors},
    {"CUDA out of memory", device_memory, cause, shrink, pytorch},
    {"CUDA error: out of memory", device_memory, cause, shrink, cuda},
    {"Cuda failure 'out of memory'", device_memory, cause, shrink, nccl},
    {"Cuda failure 2 'out of memory'", device_memory, cause, shrink, nccl},
    {"Rate limit exceeded", network, cause, "call that service less often",
     "tensorflow/tensorboard#6454"},
    {"RESOURCE_EXHAUSTED", device_memory, cause, shrink, xla_errors},
    {"out of shared memory", host_memory, cause, shrink_shared, "pytorch/pytorch#108861"},
    {"Error while creating shared memory segment", host_memory, cause, shrink_shared, nccl},
    {"is killed by signal: Killed", host_memory, cause, shrink_host, "FoNDUE-HTR/Documentation#13"},
    {"DefaultCPUAllocator: can't allocate memory", host_memory, cause, shrink_host, pytorch},
    {"Cannot allocate memory", host_memory, cause, shrink_host, glibc},
    {"std::bad_alloc", host_memory, cause, shrink_host, "libstdc++"},
    {"MemoryError", host_memory, cause, shrink_host, python},

    // Numbers.
    {"FloatingPointError", numerics, cause, diverged, jax},
    {"nan generated by primitive", numerics, cause, diverged, jax},
    {"NaN loss", numerics, cause, diverged, maxtext},
    {"due to Inf loss", numerics, cause, diverged, maxtext},
    {"Loss is nan", numerics, cause, diverged, "LayneH/GreenMIM#6"},
    {"returned nan values", numerics, cause, diverged, "pytorch/pytorch#51196"},
    {"is non-finite, so it cannot be clipped", numerics, cause, diverged, pytorch},

    // The program and its image.
    {"No module named", code, cause, add_to_image, python},
    {"cannot open shared object file", code, cause, add_to_image, glibc},
    {"can't open file '", code, cause, "check the command's path, and --script-dir", python},
    {"error: unrecognized arguments", code, cause, "check the command's flags", python},
    {"Fatal Python error: Segmentation fault", code, cause,
     "a native library crashed, so check that its version suits the others", python},
    {"Too many open files", code, cause, "close files and sockets that it has done with", glibc},
    {"jaxlib is version", code, cause, "install versions of jax and jaxlib that match", jax},
    {"must be called before any JAX calls", code, cause,
     "call jax.distributed.initialize() before anything else in JAX", jax},
    {"the product of mesh_shape", code, cause, fit_mesh, jax},
    {"Array has been deleted", code, cause, "do not use an array after donating it", jax},
    {"jax.errors.Tracer", code, cause, "do not use a traced value as a Python value", jax},
    {"sync_global_devices name mismatch", code, cause, out_of_step, jax},
    {"Mosaic failed to compile TPU kernel", code, cause,
     "use types and block shapes that this TPU supports", xla_errors},
    {"but got buffer with incompatible size", code, cause,
     "use the same XLA flags as when the checkpoint was made", xla_errors},
    {"may have run out of training data", code, cause, "train for fewer steps, or add epochs",
     maxtext},

    // Workers that lost another.
    {"JAX distributed service detected fatal errors", unknown, victim, look_elsewhere, jaxlib},
    {"heartbeat timeout. This indicates", unknown, victim, look_elsewhere, jaxlib},
    {"stopped sending heartbeats", unknown, victim, look_elsewhere, jaxlib},
    {"Barrier timed out", unknown, victim, look_elsewhere, jaxlib},
    {"Barrier failed because", unknown, victim, look_elsewhere, jaxlib},
    {"Shutdown barrier has failed", unknown, victim, look_elsewhere, jaxlib},
    {"Shutdown barrier in coordination service has failed", unknown, victim, look_elsewhere,
     jaxlib},
    {"Failed to send RPC to coordination service", unknown, victim, look_elsewhere, jaxlib},
    {"cluster registration failed", unknown, victim, look_elsewhere, jaxlib},
    {"tried to connect with a different incarnation", unknown, victim, look_elsewhere, jaxlib},
    {"tensorflow.CoordinationServiceError", unknown, victim, look_elsewhere, jaxlib},
    {"GetKeyValue() timed out", unknown, victim, look_elsewhere, jaxlib},
    {"Getting local topologies failed", unknown, victim, look_elsewhere, jaxlib},
    {"Gloo context initialization failed", unknown, victim, look_elsewhere, jaxlib},
    {"gloo/transport/", unknown, victim, look_elsewhere, jaxlib},
    {"Failed to recognize coordinator address", unknown, victim, look_elsewhere, jax},
    {"Wait timeout on sflag", unknown, victim, look_elsewhere, megascale},
    {"Timed out while waiting for async_", unknown, victim, look_elsewhere, orbax},
    {"remote process exited or there was a network error", unknown, victim, look_elsewhere, nccl},
    {"Connection closed by remote peer", unknown, victim, look_elsewhere, nccl},
    {"Watchdog caught collective operation timeout", unknown, victim, look_elsewhere,
     "pytorch/pytorch#118369"},
    {"The client socket has timed out", unknown, victim, look_elsewhere, "vllm-project/vllm#19670"},
    {"DistStoreError", unknown, victim, look_elsewhere, "OpenRLHF/OpenRLHF#1040"},
    {"RendezvousClosedError", unknown, victim, look_elsewhere, "pytorch/pytorch#150916"},

    // What may be either.
    {"halted with an unrecoverable error", unknown, symptom, from_runtime, megascale},
    {"Megascale detects a hang", unknown, symptom,
     "Megascale could not tell why, so compare the workers' TPU states in its digest", megascale},
    {"SLICE_FAILURE_", hardware, symptom, check_host, maxtest},
    {"your job hit a bad TPU hardware", hardware, symptom, check_host, maxtest},
    {"RuntimeUnexpectedCoreHalt", unknown, symptom,
     "suspect the chip if it recurs on that node, and otherwise a kernel or XLA", xla_codes},
    {"Accelerator device halted prematurely", unknown, symptom,
     "suspect the chip if it recurs on that node, and otherwise a kernel or XLA", xla_errors},
    {"TPU initialization failed", unknown, symptom, from_runtime, "google/gvisor#11545"},
    {"unspecified launch failure", unknown, symptom, fix_cuda, cuda},
    {"Got completion from peer", network, symptom, check_network, nccl},
    {"unhandled system error", network, symptom, "run it with NCCL_DEBUG=INFO", nccl},
    {"unhandled cuda error", unknown, symptom, "run it with NCCL_DEBUG=INFO", nccl},
    {"Temporary failure in name resolution", network, symptom, check_name, glibc},
    {"Name or service not known", network, symptom, check_name, glibc},
    {"Network is unreachable", network, symptom, check_network, glibc},
    {"No route to host", network, symptom, check_network, glibc},
    {"Connection refused", network, symptom, "check that what it connects to is up", glibc},
    {"Connection reset by peer", network, symptom, "check that what it connects to is up", glibc},
    {"9 (SIGKILL) received by PID", host_memory, symptom,
     "a rank was killed, usually for want of host memory", "ZhehengJiangLancaster/AMVUR#2"},
    {"INVALID_ARGUMENT: ", code, symptom, "fix what the message names", xla_errors},
    {"DATA_LOSS: ", unknown, symptom, "under Pathways, this means that a slice went down",
     pathways},
    {"DEADLINE_EXCEEDED: ", unknown, symptom, from_runtime, pathways},
    {"INTERNAL: ", unknown, symptom, from_runtime, pathways},
    {"JaxRuntimeError", unknown, symptom, from_runtime, jax},
    {"XlaRuntimeError", unknown, symptom, from_runtime, xla_errors},

    {"errors.ChildFailedError", unknown, echo, "read what the rank printed before this",
     "Vision-CAIR/MiniGPT-4#237"},
    {"api.SignalException", unknown, echo, "find out what stopped the launcher",
     "NVIDIA/nvidia-resiliency-ext#18"},
};

}  // namespace known
}  // namespace

std::span<const Signature> signatures() { return known::table; }

const Signature* signature_in(std::string_view text) {
  static const std::vector<std::string> fragments =
      list_of(known::table, [](const Signature& it) { return lower_case(it.fragment); });
  const std::string lowered = lower_case(text);
  for (std::size_t i = 0; i < fragments.size(); ++i) {
    if (lowered.contains(fragments[i])) return &known::table[i];
  }
  return nullptr;
}

}  // namespace slipway::why
