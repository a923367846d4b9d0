#include <condition_variable>
#include <semaphore>

#include "app/storage/files/store.hpp"
#include "app/storage/files/write_behind.hpp"
#include "base/crc32c.hpp"
#include "base/paths.hpp"
#include "base/pieces.hpp"
#include "base/text.hpp"
#include "io/gcp/objects.hpp"

namespace slipway::app {
namespace {

// Together, these bound the memory of a copy.
constexpr std::size_t objects_at_once = 32;
constexpr std::int64_t largest_small_object = std::int64_t{1} << 20;
constexpr std::int64_t download_piece = std::int64_t{8} << 20;
constexpr int pieces_at_once = 8;

storage::File file_of_object(const gke::BucketObject& object, std::string name) {
  using enum storage::File::Kind;
  // An empty object whose name ends in a slash stands for a folder.
  if (name.ends_with('/') && object.size == 0) return {name.substr(0, name.size() - 1), folder};
  const auto time = parse_time(object.updated);
  return {std::move(name),   object.is_link ? other : file,
          object.size,       time ? format_time(*time) : "",
          object.generation, object.crc32c};
}

// Room for one piece, of which a copy has few. Its memory is kept for the next piece, since fresh
// memory costs a third of the time.
class PieceRooms {
 public:
  std::string take() {
    free_.acquire();
    const std::scoped_lock lock(mutex_);
    if (spare_.empty()) return "";
    std::string room = std::move(spare_.back());
    spare_.pop_back();
    return room;
  }

  void give_back(std::string room) {
    const std::scoped_lock lock(mutex_);
    spare_.push_back(std::move(room));
    free_.release();
  }

 private:
  std::counting_semaphore<pieces_at_once> free_{pieces_at_once};
  std::mutex mutex_;
  std::vector<std::string> spare_;
};

class BucketStore : public Store {
 public:
  BucketStore(Session& session, const std::string& bucket, std::string folder)
      : objects_(session.google(), bucket), folder_(std::move(folder)) {}

  storage::Listing list(const std::string& path, Depth depth) override {
    std::optional<gke::BucketObject> itself;
    storage::Listing inside;
    std::vector<Task> reads = {[&] { inside = list_folder(name_of(path), depth); }};
    if (!path.empty() && !path.ends_with('/'))
      reads.emplace_back([&] { itself = objects_.find(name_of(path)); });
    run_together(reads);
    if (itself) return {.files = {file_of_object(*itself, last_part(path))}};
    inside.is_folder = inside.is_folder || path.empty();
    return inside;
  }

  void download(const std::vector<storage::Transfer>& transfers, const Path& root,
                Tally& tally) override {
    copy_each(transfers, objects_at_once, tally,
              [&](const storage::Transfer& it) { fetch(it, root, tally); });
  }

  void upload(const std::vector<storage::Transfer>& transfers, const Path& root,
              Tally& tally) override {
    copy_each(transfers, objects_at_once, tally,
              [&](const storage::Transfer& it) { send(it, root / it.local, tally); });
  }

 private:
  std::string name_of(const std::string& path) const { return storage::path_under(folder_, path); }

  storage::Listing list_folder(std::string prefix, Depth depth) {
    if (!prefix.empty() && !prefix.ends_with('/')) prefix += '/';
    StringMap query = {{"prefix", prefix}};
    // A bucket with a hierarchical namespace has folders that hold no object.
    if (depth != Depth::all)
      query.insert({{"delimiter", "/"}, {"includeFoldersAsPrefixes", "true"}});
    if (depth == Depth::none) query["maxResults"] = "1";
    storage::Listing listing;
    const auto is_inside = [&](const std::string& name) {
      listing.is_folder = true;
      return name.starts_with(prefix) && name != prefix;
    };
    do {
      const gke::ObjectPage page = objects_.list(query);
      for (const gke::BucketObject& object : page.objects) {
        if (is_inside(object.name))
          listing.files.push_back(file_of_object(object, object.name.substr(prefix.size())));
      }
      for (const std::string& name : page.prefixes) {
        if (!is_inside(name)) continue;
        listing.files.push_back({name.substr(prefix.size(), name.size() - prefix.size() - 1),
                                 storage::File::Kind::folder});
      }
      query["pageToken"] = page.next_token;
    } while (!query["pageToken"].empty() && (depth != Depth::none || !listing.is_folder));
    return listing;
  }

  void fetch(const storage::Transfer& transfer, const Path& root, Tally& tally) {
    gke::BucketObject object;
    object.name = name_of(transfer.remote);
    object.size = transfer.source.size;
    object.generation = transfer.source.generation;
    const std::string& wanted = transfer.source.crc32c;
    Arrival arrival(root, transfer.local);
    if (const Descriptor present = arrival.present(object.size);
        present && crc32c_of(present.get(), arrival.path()) == wanted) {
      return tally.add_unchanged(object.size);
    }
    // What an earlier download left may be of another generation, and is then dropped.
    for (bool is_first = true;; is_first = false) {
      const std::int64_t had = arrival.begin(object.size);
      Crc32c crc;
      if (had > 0) {
        read_pieces(arrival.partial(), arrival.path(), [&](std::string_view it) { crc.add(it); });
      }
      tally.pass_over(had);
      {
        WriteBehind behind(arrival.partial(), had, object.size);
        read_in_order(object, had, [&](std::string_view bytes) {
          arrival.add(bytes);
          behind.add(std::ssize(bytes));
          crc.add(bytes);
          tally.add_bytes(std::ssize(bytes));
        });
      }
      if (crc.text() == wanted) break;
      arrival.discard();
      if (had == 0 || !is_first) throw damaged_copy(transfer.remote);
      tally.pass_over(-object.size);
    }
    arrival.finish();
    tally.add_file();
  }

  // Several pieces are on their way at once. They are taken in order, so that a partial file is
  // always the start of the whole, and its size is all that resuming needs.
  void read_in_order(const gke::BucketObject& object, std::int64_t start,
                     const std::function<void(std::string_view)>& take) {
    if (object.size <= largest_small_object)
      return take(objects_.read(object, start, object.size - start));
    std::atomic<std::int64_t> next = start;
    std::mutex mutex;
    std::condition_variable turned;
    std::int64_t due = start;
    bool has_failed = false;
    const auto move_piece = [&](std::string& bytes) {
      const std::int64_t offset = next.fetch_add(download_piece);
      if (offset >= object.size) return false;
      bytes = objects_.read(object, offset, std::min(download_piece, object.size - offset),
                            std::move(bytes));
      std::unique_lock lock(mutex);
      turned.wait(lock, [&] { return due == offset || has_failed; });
      if (due != offset) return false;
      take(bytes);
      due += download_piece;
      turned.notify_all();
      return !has_failed;
    };
    // A piece is chosen only once there is room for it, so the one that is due always has room.
    const Task lane = [&] {
      for (bool goes_on = true; goes_on;) {
        std::string room = rooms_.take();
        try {
          goes_on = move_piece(room);
          rooms_.give_back(std::move(room));
        } catch (...) {
          rooms_.give_back("");
          const std::scoped_lock lock(mutex);
          has_failed = true;
          turned.notify_all();
          throw;
        }
      }
    };
    const std::int64_t pieces = (object.size - start + download_piece - 1) / download_piece;
    run_together(std::vector(std::min<std::size_t>(pieces, pieces_at_once), lane));
  }

  void send(const storage::Transfer& transfer, const Path& path, Tally& tally) {
    gcp::Outgoing object{name_of(transfer.remote)};
    if (!is_utf8(object.name) || object.name.find_first_of("\r\n") != std::string::npos)
      throw InTheWay(fmt::format("\"{}\" is no name for an object", transfer.local));
    const Descriptor file = open_to_read(path);
    std::string small;
    Crc32c crc;
    read_pieces(file.get(), path, [&](std::string_view bytes) {
      crc.add(bytes);
      object.size += std::ssize(bytes);
      if (object.size <= largest_small_object) small += bytes;
    });
    object.crc32c = crc.text();
    const auto& present = transfer.present;
    if (present && present->kind == storage::File::Kind::file && present->size == object.size &&
        present->crc32c == object.crc32c) {
      return tally.add_unchanged(object.size);
    }
    if (object.size <= largest_small_object) {
      objects_.write(object, small);
      tally.add_bytes(object.size);
    } else {
      objects_.write(object, file.get(), cache_dir() / "uploads", [&](auto bytes, bool were_sent) {
        were_sent ? tally.add_bytes(bytes) : tally.pass_over(bytes);
      });
    }
    tally.add_file();
  }

  gcp::Objects objects_;
  std::string folder_;
  PieceRooms rooms_;
};

}  // namespace

std::unique_ptr<Store> bucket_store(Session& session, const std::string& bucket,
                                    const std::string& folder) {
  return std::make_unique<BucketStore>(session, bucket, folder);
}

}  // namespace slipway::app
