#include <unistd.h>

#include <deque>

#include "app/storage/files/helper_pod.hpp"
#include "app/storage/files/store.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "io/kube/streams.hpp"
#include "io/oci/tar.hpp"

namespace slipway::app {
namespace {

// Each command in the pod costs a connection, so small files go together. A large one goes alone,
// and resumes at any byte.
constexpr std::size_t batches_at_once = 4;
constexpr std::size_t most_batch_files = 200;
constexpr std::int64_t most_batch_bytes = std::int64_t{8} << 20;

using Batch = std::vector<const storage::Transfer*>;

bool goes_alone(const storage::Transfer& it) { return it.source.size > most_batch_bytes; }

// With `by_folder`, all the files of a batch are for one folder.
std::vector<Batch> batches_of(const std::vector<storage::Transfer>& transfers, bool by_folder) {
  std::vector<Batch> batches;
  std::map<std::string, std::pair<std::size_t, std::int64_t>> open;
  for (const storage::Transfer& it : transfers) {
    if (goes_alone(it)) {
      batches.push_back({&it});
      continue;
    }
    const auto [place, is_new] = open.try_emplace(by_folder ? parent_path("/" + it.remote) : "");
    auto& [index, bytes] = place->second;
    if (is_new || batches[index].size() == most_batch_files ||
        bytes + it.source.size > most_batch_bytes) {
      place->second = {batches.size(), 0};
      batches.emplace_back();
    }
    batches[index].push_back(&it);
    bytes += it.source.size;
  }
  return batches;
}

class PodStore : public Store {
 public:
  PodStore(Session& session, const QueueContext& context, workload::Spec spec, std::string top)
      : pod_(session, context, std::move(spec)), top_(std::move(top)) {}

  storage::Listing list(const std::string& path, Depth depth) override {
    return storage::helper::listing_in(
        output_of(storage::helper::list_script(depth), {path_of(path)}), last_part(path));
  }

  void download(const std::vector<storage::Transfer>& transfers, const Path& root,
                Tally& tally) override {
    copy_each(batches_of(transfers, false), batches_at_once, tally,
              [&](const Batch& batch) { fetch(batch, root, tally); });
  }

  void upload(const std::vector<storage::Transfer>& transfers, const Path& root,
              Tally& tally) override {
    copy_each(batches_of(transfers, true), batches_at_once, tally, [&](const Batch& all) {
      const Batch batch = changed_of(all, root, tally);
      if (batch.empty()) return;
      if (goes_alone(*batch.front())) return send_large(*batch.front(), root, tally);
      send_small(batch, root, tally);
    });
  }

 private:
  struct Wanted {
    const storage::Transfer& transfer;
    std::string checksum;
    Arrival arrival;
  };

  std::string path_of(const std::string& path) const { return storage::path_under(top_, path); }

  std::string output_of(const std::string& script, const std::vector<std::string>& words,
                        int input = -1) {
    std::string output;
    pod_.run(script, words, input, [&](std::string_view bytes) { output += bytes; });
    return output;
  }

  Descriptor paths_of(const Batch& batch) const {
    std::string paths;
    for (const storage::Transfer* it : batch) paths += path_of(it->remote) + '\0';
    return nameless_file(paths);
  }

  std::vector<std::string> checksums_of(const Batch& batch) {
    if (batch.empty()) return {};
    auto lines =
        split(output_of(storage::helper::print_checksums, {}, paths_of(batch).get()), '\n');
    lines.resize(batch.size());
    return list_of(lines, [](const std::string& line) { return line.substr(0, line.find(' ')); });
  }

  void fetch(const Batch& batch, const Path& root, Tally& tally) {
    const std::vector<std::string> checksums = checksums_of(batch);
    std::deque<Wanted> wanted;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      try {
        Arrival arrival(root, batch[i]->local);
        const Descriptor present = arrival.present(batch[i]->source.size);
        if (present && sha256_of(present.get(), arrival.path()) == checksums[i]) {
          tally.add_unchanged(batch[i]->source.size);
        } else {
          wanted.emplace_back(*batch[i], checksums[i], std::move(arrival));
        }
      } catch (const InTheWay& trouble) {
        tally.leave_out(trouble.what());
      }
    }
    if (wanted.empty()) return;
    goes_alone(*batch.front()) ? fetch_large(wanted.front(), tally) : fetch_small(wanted, tally);
  }

  // Whether it was whole. Otherwise what had arrived is dropped.
  static bool settle(Wanted& it, Tally& tally) try {
    if (sha256_of(it.arrival.partial(), it.arrival.path()) != it.checksum) {
      it.arrival.discard();
      return false;
    }
    it.arrival.finish();
    tally.add_file();
    return true;
  } catch (const InTheWay& trouble) {
    tally.leave_out(trouble.what());
    return true;
  }

  void fetch_large(Wanted& it, Tally& tally) {
    for (bool is_first = true;; is_first = false) {
      const std::int64_t had = it.arrival.begin(it.transfer.source.size);
      tally.pass_over(had);
      pod_.run(storage::helper::print_rest, {path_of(it.transfer.remote), std::to_string(had + 1)},
               -1, [&](std::string_view bytes) {
                 it.arrival.add(bytes);
                 tally.add_bytes(std::ssize(bytes));
               });
      if (settle(it, tally)) return;
      if (had == 0 || !is_first) throw damaged_copy(it.transfer.remote);
      tally.pass_over(-it.transfer.source.size);
    }
  }

  // They come one after the other, and their sizes tell them apart.
  void fetch_small(std::deque<Wanted>& wanted, Tally& tally) {
    const Batch batch = list_of(wanted, [](const Wanted& it) { return &it.transfer; });
    std::string all;
    pod_.run(storage::helper::print_files, {}, paths_of(batch).get(), [&](std::string_view bytes) {
      if (std::ssize(all) <= most_batch_bytes) all += bytes;
    });
    std::string_view rest = all;
    for (Wanted& it : wanted) {
      const std::string_view bytes = rest.substr(0, it.transfer.source.size);
      rest.remove_prefix(bytes.size());
      it.arrival.begin(0);
      it.arrival.add(bytes);
      tally.add_bytes(std::ssize(bytes));
      if (!settle(it, tally)) throw damaged_copy(it.transfer.remote);
    }
  }

  Batch changed_of(const Batch& batch, const Path& root, Tally& tally) {
    const auto may_be_there = [](const storage::Transfer* it) {
      const auto& present = it->present;
      return present && present->kind == storage::File::Kind::file &&
             present->size == it->source.size;
    };
    const Batch alike = those_of(batch, may_be_there);
    Batch changed = those_of(batch, std::not_fn(may_be_there));
    const std::vector<std::string> checksums = checksums_of(alike);
    for (std::size_t i = 0; i < alike.size(); ++i) {
      const Path path = root / alike[i]->local;
      if (sha256_of(open_to_read(path).get(), path) == checksums[i]) {
        tally.add_unchanged(alike[i]->source.size);
      } else {
        changed.push_back(alike[i]);
      }
    }
    return changed;
  }

  void send_large(const storage::Transfer& it, const Path& root, Tally& tally) {
    const Path source = root / it.local;
    const Descriptor file = open_to_read(source);
    const std::int64_t size = it.source.size;
    const std::string path = path_of(it.remote);
    const std::string partial = parent_path(path) + "/" + storage::partial_name(last_part(path));
    const std::vector<std::string> words = {path, partial, std::to_string(size),
                                            sha256_of(file.get(), source)};
    const auto found = parse_integer(trim(output_of(storage::helper::print_size, {partial})));
    // What an earlier upload left may be of other content, and the script then drops it.
    for (std::int64_t had = std::clamp<std::int64_t>(found.value_or(0), 0, size);; had = 0) {
      if (::lseek(file.get(), had, SEEK_SET) < 0) throw system_error("cannot read " + it.local);
      const int code = pod_.run(storage::helper::receive_rest, words, file.get(), {},
                                storage::helper::wrong_checksum);
      tally.add_bytes(size - had);
      if (code == 0) {
        tally.pass_over(had);
        return tally.add_file();
      }
      if (had == 0) throw damaged_copy(it.local);
      tally.pass_over(had - size);
    }
  }

  void send_small(const Batch& batch, const Path& root, Tally& tally) {
    std::vector<std::pair<Path, std::string>> files;
    for (const storage::Transfer* it : batch)
      files.emplace_back(root / it->local, last_part(it->remote));
    const Descriptor tar = nameless_file("");
    const oci::Carried carried = oci::write_tar(files, tar.get());
    ::lseek(tar.get(), 0, SEEK_SET);
    const std::vector<std::string> words = {parent_path(path_of(batch.front()->remote)),
                                            sha256_of(tar.get(), root)};
    if (pod_.run(storage::helper::receive_files, words, tar.get(), {},
                 storage::helper::wrong_checksum) != 0) {
      throw damaged_copy(batch.front()->local);
    }
    tally.add_bytes(carried.bytes);
    for (std::int64_t i = 0; i < carried.files; ++i) tally.add_file();
  }

  HelperPod pod_;
  std::string top_;
};

}  // namespace

std::unique_ptr<Store> pod_store(Session& session, const QueueContext& context, workload::Spec spec,
                                 const std::string& mount_path) {
  return std::make_unique<PodStore>(session, context, std::move(spec), mount_path);
}

}  // namespace slipway::app
