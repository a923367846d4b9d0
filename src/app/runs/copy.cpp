#include "app/runs/copy.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <future>

#include "base/console.hpp"
#include "base/parallel.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "io/kube/streams.hpp"
#include "io/oci/tar.hpp"

namespace slipway::app {
namespace {

// A path as the folder to work in, and a name there.
std::pair<std::string, std::string> folder_and_name(Path path) {
  if (!path.has_filename()) path = path.parent_path();
  if (!path.has_filename() || path.filename() == "." || path.filename() == "..") return {path, "."};
  return {path.has_parent_path() ? path.parent_path() : ".", path.filename()};
}

// Runs scripts in one worker's container.
struct Shell {
  kube::Client& client;
  k8s::Ref pod;
  std::string container;
  // The start of what the scripts wrote to stderr.
  std::string errors;

  // The words reach the script as "$1" and on, so they stay text. Nothing if `output` broke.
  std::optional<int> run(const std::string& script, const std::vector<std::string>& words,
                         int input = -1, int output = -1) {
    constexpr std::size_t most_error_bytes = 2000;
    std::vector<std::string> command = {"sh", "-c", script, "sh"};
    append_all(command, words);
    const auto on_output = [&](std::string_view bytes, bool is_stderr) {
      if (is_stderr) errors.append(bytes.substr(0, most_error_bytes - errors.size()));
      return is_stderr || output < 0 || write_all(output, bytes);
    };
    return kube::exec(
        client, pod,
        {.container = container, .command = command, .input = input, .on_output = on_output});
  }

  Error failure(const std::string& what, int code) const {
    constexpr int not_found = 127;
    return {ErrorCode::failed_precondition, fmt::format("{} pod {}", what, pod.name),
            errors.empty() ? fmt::format("tar exited with {}", code) : std::string(trim(errors)),
            code == not_found ? "use an image that has tar" : "check the path, and copy again"};
  }
};

Copied copy_to_worker(Shell shell, const Path& source, const Path& destination) {
  std::pair<std::string, std::string> place = folder_and_name(destination);
  if (!destination.has_filename() || shell.run(R"(test -d "$1")", {destination}) == 0)
    place = {destination, folder_and_name(source).second};
  PipeEnds pipe = open_pipe();
  auto packing = std::async(std::launch::async, [&] {
    const Descriptor writer = std::move(pipe.writer);
    return oci::write_tar(source, place.second, writer.get());
  });
  // Closed before `packing` is waited for, which then cannot block.
  Descriptor reader = std::move(pipe.reader);
  // A node that closes a connection with unread input can lose the exit code, hence `cat`.
  const std::string script =
      R"(mkdir -p -- "$1" && cd -- "$1" && tar -xof -; code=$?; cat >/dev/null; exit $code)";
  const int code = shell.run(script, {place.first}, reader.get()).value_or(1);
  reader = Descriptor();
  const oci::Carried carried = packing.get();
  if (code != 0) throw shell.failure("cannot copy to", code);
  return {(Path(place.first) / place.second).lexically_normal(), carried.files, carried.bytes,
          carried.skipped};
}

Copied copy_from_worker(Shell shell, const Path& source, const Path& destination) {
  const std::pair<std::string, std::string> origin = folder_and_name(source);
  const bool goes_inside =
      !destination.has_filename() || std::filesystem::is_directory(destination);
  const Path place = goes_inside ? destination / origin.second : destination;
  PipeEnds pipe = open_pipe();
  auto unpacking = std::async(std::launch::async, [&] {
    const Descriptor reader = std::move(pipe.reader);
    return oci::read_tar(reader.get(), origin.second, place);
  });
  Descriptor writer = std::move(pipe.writer);
  // A link that is named is followed, and those within a folder are not.
  const auto code = shell.run(R"(cd -- "$1" >/dev/null || exit
[ -d "./$2" ] && exec tar -cf - "./$2/."
exec tar -chf - "./$2")",
                              {origin.first, origin.second}, -1, writer.get());
  writer = Descriptor();
  if (code.value_or(0) != 0) throw shell.failure("cannot copy from", *code);
  const oci::Carried carried = unpacking.get();
  return {place.lexically_normal(), carried.files, carried.bytes, carried.skipped};
}

}  // namespace

std::vector<Copied> copy_files(Session& session, const RunningWorkers& workers,
                               const CopyOptions& options) {
  console::on_interrupt("Interrupted. The copy is not whole.");
  const auto copy_for = [&](const workload::WorkerPod& pod) {
    const k8s::Ref ref{k8s::kinds::pod, workers.run.name_space, pod.name};
    Path destination = options.destination;
    if (!options.is_upload && options.workers.all)
      destination /= replace_all(label_of(pod.worker), "/", "-") + "/";
    const auto copy = options.is_upload ? copy_to_worker : copy_from_worker;
    return copy({session.kube(), ref, pod.container}, options.source, destination);
  };
  // libarchive changes the whole process's umask for a moment as it unpacks.
  return gather(workers.pods, copy_for, options.is_upload ? 16 : 1);
}

}  // namespace slipway::app
