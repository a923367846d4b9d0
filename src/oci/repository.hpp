#pragma once

#include <mutex>

#include "http/client.hpp"
#include "image/reference.hpp"
#include "oci/blob_file.hpp"

namespace slipway::oci {

// What every repository of one run shares.
struct Access {
  http::Client& client;
  http::TokenSource google_tokens;
  // If set, this server stands in for every registry, and takes the Google token.
  std::string mirror;
};

// The parameters of a WWW-Authenticate header: realm, service and scope.
StringMap parse_challenge(const std::string& header);

// One repository of an OCI registry. Refusals are thrown as http::StatusError.
class Repository {
 public:
  enum class Use { pull, push };

  Repository(Access access, image::Reference name, Use use);

  // `version` is a tag or a digest. What comes by digest is checked against it.
  bool has_manifest(const std::string& version);
  std::string get_manifest(const std::string& version);
  void put_manifest(const std::string& version, const std::string& manifest);

  bool has_blob(const std::string& digest);
  std::string get_blob(const std::string& digest);
  void put_blob(const std::string& digest, const http::FileBody& content);
  // Mounts the blob where both are on one registry; otherwise it passes through this machine.
  void copy_blob(const std::string& digest, Repository& source);

 private:
  http::Response send(http::Request request);
  http::Response expect(const http::Request& request, const std::string& attempt);
  bool exists(const http::Request& request);
  std::string authorize(const std::string& challenge);
  http::Response start_upload();
  void finish_upload(const http::Response& started, const std::string& digest,
                     const http::FileBody& content);
  http::StatusError explain_refusal(const http::Response& response,
                                    const std::string& attempt) const;

  Access access_;
  image::Reference name_;
  Use use_;
  std::string url_;
  std::mutex mutex_;
  std::string authorization_;
};

}  // namespace slipway::oci
