#include "io/gcp/objects.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "io/http/retry.hpp"
#include "io/http/url.hpp"

namespace slipway::gcp {
namespace {

// A piece of an upload must be a multiple of 256 KiB.
constexpr std::int64_t upload_piece = std::int64_t{64} << 20;
constexpr int most_fruitless_pieces = 6;
constexpr int resume_incomplete = 308;

std::string metadata_of(const Outgoing& object) {
  return compact_json(StringMap{{"name", object.name}, {"crc32c", object.crc32c}});
}

void check_stored(const http::Response& response, const Outgoing& object) {
  const auto stored = decode<gke::BucketObject>(http::object_in(response.body, "Google's reply"));
  if (stored.crc32c == object.crc32c && stored.size == object.size) return;
  throw Error(ErrorCode::unavailable, fmt::format("\"{}\" was not stored as it is", object.name),
              "Google reports another size or checksum", "copy again");
}

// "bytes=0-99" says that 100 bytes have arrived. Nothing says that none have.
std::int64_t stored_bytes(const http::Response& response) {
  const std::string range = response.header("range");
  const auto last = parse_integer(range.substr(range.find('-') + 1));
  return last && *last >= 0 && *last < std::numeric_limits<std::int64_t>::max() ? *last + 1 : 0;
}

}  // namespace

std::string Objects::path_of(const std::string& name) const {
  return fmt::format("storage/storage/v1/b/{}/o{}{}", http::percent_encode(bucket_),
                     name.empty() ? "" : "/", http::percent_encode(name));
}

std::string Objects::upload_path(const char* type) const {
  return http::with_query("storage/upload/storage/v1/b/" + http::percent_encode(bucket_) + "/o",
                          {{"uploadType", type}, {"fields", "size,crc32c"}});
}

std::optional<gke::BucketObject> Objects::find(const std::string& name) {
  const Json found =
      api_.get_if_present(http::with_query(path_of(name), {{"fields", gke::BucketObject::fields}}));
  if (found.is_null()) return std::nullopt;
  return decode<gke::BucketObject>(found);
}

gke::ObjectPage Objects::list(StringMap query) {
  query["fields"] = fmt::format("nextPageToken,prefixes,items({})", gke::BucketObject::fields);
  return decode<gke::ObjectPage>(api_.get(http::with_query(path_of(""), query)));
}

std::string Objects::read(const gke::BucketObject& object, std::int64_t offset, std::int64_t size,
                          std::string spare) {
  if (size == 0) return "";
  // Otherwise Google would unpack an object that is stored as gzip, and ignore the range.
  http::Request request{.headers = {{"Accept-Encoding", "gzip"}}, .timeout = 0s, .spare = &spare};
  if (size < object.size)
    request.headers["Range"] = fmt::format("bytes={}-{}", offset, offset + size - 1);
  // One connection would be the limit of all the pieces together.
  request.own_connection = size < object.size;
  const StringMap query = {{"alt", "media"}, {"generation", object.generation}};
  http::Response response =
      api_.exchange(std::move(request), http::with_query(path_of(object.name), query));
  if (std::ssize(response.body) == size) return std::move(response.body);
  throw Error(ErrorCode::unavailable, fmt::format("cannot read \"{}\"", object.name),
              fmt::format("Google sent {} bytes instead of {}", response.body.size(), size),
              "copy again, and check any proxy on the way");
}

void Objects::write(const Outgoing& object, std::string_view content) {
  const std::string boundary = random_hex(16);
  http::Request request{.method = "POST", .timeout = 0s, .repeatable = true};
  request.headers["Content-Type"] = "multipart/related; boundary=" + boundary;
  request.body = fmt::format(
      "--{0}\r\nContent-Type: application/json\r\n\r\n{1}\r\n"
      "--{0}\r\nContent-Type: application/octet-stream\r\n\r\n{2}\r\n--{0}--\r\n",
      boundary, metadata_of(object), content);
  check_stored(api_.exchange(std::move(request), upload_path("multipart")), object);
}

std::string Objects::begin_upload(const Outgoing& object) {
  http::Request request{.method = "POST", .body = metadata_of(object), .repeatable = true};
  request.headers = {{"Content-Type", "application/json"},
                     {"X-Upload-Content-Length", std::to_string(object.size)}};
  const std::string path = upload_path("resumable");
  std::string address = api_.exchange(std::move(request), path).header("location");
  if (!address.empty()) return address;
  throw Error(ErrorCode::unavailable, fmt::format("cannot upload \"{}\"", object.name),
              "Google's reply has no address for it", "copy again, and check any proxy on the way");
}

// The address is all the authority that this needs, so no token goes wherever it leads.
std::int64_t Objects::send_piece(const std::string& address, const Outgoing& object,
                                 const http::FileBody& piece) {
  http::Request request{.method = "PUT", .url = address, .timeout = 0s};
  request.headers = {{"Content-Type", "application/octet-stream"},
                     {"Content-Range", fmt::format("bytes */{}", object.size)}};
  if (piece.size > 0) {
    request.headers["Content-Range"] =
        fmt::format("bytes {}-{}/{}", piece.offset, piece.offset + piece.size - 1, object.size);
    request.file = piece;
    request.own_connection = true;
    request.most_attempts = 1;
  }
  const http::Response response = api_.client().send(request);
  if (response.status == resume_incomplete)
    return std::min(stored_bytes(response), object.size - 1);
  if (!response.ok()) throw explain_refusal(response, request, path_of(object.name), "you");
  check_stored(response, object);
  return object.size;
}

std::optional<std::int64_t> Objects::ask_progress(const std::string& address,
                                                  const Outgoing& object) try {
  return send_piece(address, object, {});
} catch (const http::StatusError& error) {
  // It has expired, or ended badly.
  if (http::is_transient(error)) throw;
  return std::nullopt;
}

void Objects::write(const Outgoing& object, int file, const Path& notes,
                    const std::function<void(std::int64_t, bool)>& on_stored) {
  const Path note = notes / sha256_hex(fmt::format("{} {} {}", api_.url_of(path_of(object.name)),
                                                   object.size, object.crc32c));
  std::string address = read_file_if_present(note).value_or("");
  std::int64_t stored = address.empty() ? -1 : ask_progress(address, object).value_or(-1);
  // One that has ended says nothing of what has happened to its object since.
  if (stored < 0 || stored == object.size) {
    address = begin_upload(object);
    write_private_file(note, address);
    stored = 0;
  }
  on_stored(stored, false);
  for (int fruitless = 0; stored < object.size;) {
    const std::int64_t before = stored;
    try {
      stored =
          send_piece(address, object, {file, std::min(upload_piece, object.size - stored), stored});
    } catch (const Error& error) {
      if (!http::is_transient(error) || fruitless == most_fruitless_pieces) throw;
      std::this_thread::sleep_for(http::backoff(fruitless + 1, 0.5, ""));
      stored = send_piece(address, object, {});
    }
    on_stored(stored - before, true);
    fruitless = stored > before ? 0 : fruitless + 1;
    if (fruitless <= most_fruitless_pieces) continue;
    throw Error(ErrorCode::unavailable, fmt::format("cannot upload \"{}\"", object.name),
                "Google keeps nothing of what is sent", "copy again; it resumes");
  }
  std::error_code ignored;
  std::filesystem::remove(note, ignored);
}

}  // namespace slipway::gcp
