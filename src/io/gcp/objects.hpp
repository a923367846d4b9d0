#pragma once

#include "base/files.hpp"
#include "io/gcp/api.hpp"
#include "model/gke/object.hpp"

namespace slipway::gcp {

// What is to become an object. Google refuses to store bytes that lack this checksum.
struct Outgoing {
  std::string name;
  std::int64_t size = 0;
  std::string crc32c;
};

// One bucket's objects, through Cloud Storage's JSON API. Safe from any thread.
class Objects {
 public:
  Objects(Api& api, std::string bucket) : api_(api), bucket_(std::move(bucket)) {}

  std::optional<gke::BucketObject> find(const std::string& name);
  // `query` has the prefix, and any delimiter, limit and page token.
  gke::ObjectPage list(StringMap query);
  // The bytes as they are stored, of that very generation. They get the memory of `spare`.
  std::string read(const gke::BucketObject& object, std::int64_t offset, std::int64_t size,
                   std::string spare = "");

  // In one request.
  void write(const Outgoing& object, std::string_view content);
  // In pieces, from an open file. The upload's address is kept under `notes` until it ends, so that
  // a later call goes on where this one stopped. `on_stored` is told how many bytes Google has.
  void write(const Outgoing& object, int file, const Path& notes,
             const std::function<void(std::int64_t bytes, bool were_sent)>& on_stored);

 private:
  std::string path_of(const std::string& name) const;
  std::string upload_path(const char* type) const;
  std::string begin_upload(const Outgoing& object);
  // The two give how many bytes Google has, which is all only once the object exists.
  std::int64_t send_piece(const std::string& address, const Outgoing& object,
                          const http::FileBody& piece);
  std::optional<std::int64_t> ask_progress(const std::string& address, const Outgoing& object);

  Api& api_;
  std::string bucket_;
};

}  // namespace slipway::gcp
