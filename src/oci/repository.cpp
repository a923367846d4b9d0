#include "oci/repository.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "http/url.hpp"
#include "support/text.hpp"

namespace slipway::oci {
namespace {

const StringMap any_manifest = {{"Accept",
                                 "application/vnd.oci.image.index.v1+json,"
                                 "application/vnd.oci.image.manifest.v1+json,"
                                 "application/vnd.docker.distribution.manifest.list.v2+json,"
                                 "application/vnd.docker.distribution.manifest.v2+json"}};

std::string root_of(const std::string& registry) {
  if (registry == "docker.io") return "https://registry-1.docker.io/";
  return (http::is_loopback("http://" + registry) ? "http://" : "https://") + registry + "/";
}

void check_digest(const std::string& wanted, const std::string& actual) {
  if (wanted == actual) return;
  throw Error("the registry sent the wrong bytes",
              fmt::format("{} was asked for, and {} arrived", wanted, actual), "try again");
}

}  // namespace

StringMap parse_challenge(const std::string& header) {
  StringMap parameters;
  const auto pieces = split(header, '"');
  for (std::size_t i = 0; i + 1 < pieces.size(); i += 2) {
    const std::string name = pieces[i].substr(pieces[i].find_last_of(" ,") + 1);
    parameters[lower_case(name.substr(0, name.find('=')))] = pieces[i + 1];
  }
  return parameters;
}

Repository::Repository(Access access, image::Reference name, Use use)
    : access_(std::move(access)),
      name_(std::move(name)),
      use_(use),
      url_(fmt::format("{}v2/{}/",
                       access_.mirror.empty() ? root_of(name_.registry) : access_.mirror,
                       name_.repository)) {}

std::string Repository::authorize(const std::string& challenge) {
  std::string login;
  if (name_.is_on_google() || !access_.mirror.empty()) {
    login = "Basic " + base64("oauth2accesstoken:" + access_.google_tokens(""));
  }
  auto parameters = parse_challenge(challenge);
  if (!lower_case(challenge).starts_with("bearer")) return login;

  const std::string scope =
      fmt::format("repository:{}:{}", name_.repository, use_ == Use::push ? "pull,push" : "pull");
  http::Request request{
      .url = http::with_query(parameters["realm"],
                              {{"service", parameters["service"]}, {"scope", scope}})};
  if (!login.empty() && http::origin_of(request.url) == http::origin_of(url_)) {
    request.headers["Authorization"] = login;
  }
  const auto response = access_.client.send(request);
  if (!response.ok()) throw explain_refusal(response, "give access to");
  const Json reply = parse_json(response.body, "the registry's reply");
  return "Bearer " + text_field(reply, {reply.contains("token") ? "token" : "access_token"});
}

http::Response Repository::send(http::Request request) {
  // An upload may be sent on to a storage host, which is not given the registry's token.
  if (http::origin_of(request.url) != http::origin_of(url_)) return access_.client.send(request);
  std::unique_lock lock(mutex_);
  const std::string used = authorization_;
  lock.unlock();
  if (!used.empty()) request.headers["Authorization"] = used;
  auto response = access_.client.send(request);
  if (response.status != 401) return response;

  lock.lock();
  if (authorization_ == used) authorization_ = authorize(response.header("www-authenticate"));
  request.headers["Authorization"] = authorization_;
  lock.unlock();
  return access_.client.send(request);
}

http::StatusError Repository::explain_refusal(const http::Response& response,
                                              const std::string& attempt) const {
  const Json reply = try_parse_json(response.body);
  std::string cause = fmt::format("HTTP {}", response.status);
  for (const Json& error : field(reply, {"errors"})) cause += ": " + text_field(error, {"message"});
  std::string next = "check the image's name";
  if (response.status == 429) {
    next = "that is its rate limit; wait, or use a copy of the image in Artifact Registry";
  } else if (name_.is_on_google() && use_ == Use::push) {
    next =
        "ask for roles/artifactregistry.createOnPushWriter, or name a repository that you may "
        "write to with --image-repository";
  } else if (response.status == 401 || response.status == 403) {
    next += name_.is_on_google() ? ", and that you have roles/artifactregistry.reader"
                                 : "; outside Google, slipway reads only public images";
  }
  return {
      {fmt::format("{} refused to {} {}", name_.registry, attempt, name_.repository), cause, next},
      response.status,
      ""};
}

http::Response Repository::expect(const http::Request& request, const std::string& attempt) {
  auto response = send(request);
  if (!response.ok()) throw explain_refusal(response, attempt);
  return response;
}

bool Repository::exists(const http::Request& request) {
  const auto response = send(request);
  // Some registries say 403 of a repository that a push would create; the push will tell.
  const bool absent = response.status == 404 || (response.status == 403 && use_ == Use::push);
  if (!response.ok() && !absent) throw explain_refusal(response, "read");
  return response.ok();
}

bool Repository::has_manifest(const std::string& version) {
  return exists({.method = "HEAD", .url = url_ + "manifests/" + version, .headers = any_manifest});
}

std::string Repository::get_manifest(const std::string& version) {
  std::string manifest = expect({.url = url_ + "manifests/" + version, .headers = any_manifest},
                                "read " + version + " of")
                             .body;
  if (version.contains(':')) check_digest(version, image::digest_of(manifest));
  return manifest;
}

void Repository::put_manifest(const std::string& version, const std::string& manifest) {
  expect({.method = "PUT",
          .url = url_ + "manifests/" + version,
          .headers = {{"Content-Type", image::media_type_of(try_parse_json(manifest))}},
          .body = manifest},
         "store the image in");
}

bool Repository::has_blob(const std::string& digest) {
  return exists({.method = "HEAD", .url = url_ + "blobs/" + digest});
}

std::string Repository::get_blob(const std::string& digest) {
  std::string blob = expect({.url = url_ + "blobs/" + digest}, "read").body;
  check_digest(digest, image::digest_of(blob));
  return blob;
}

http::Response Repository::start_upload() {
  return expect({.method = "POST", .url = url_ + "blobs/uploads/", .repeatable = true},
                "accept an upload to");
}

void Repository::finish_upload(const http::Response& started, const std::string& digest,
                               const http::FileBody& content) {
  const std::string location = http::resolve(url_ + "blobs/uploads/", started.header("location"));
  expect({.method = "PUT",
          .url = http::with_query(location, {{"digest", digest}}),
          .headers = {{"Content-Type", "application/octet-stream"}},
          .file = content,
          .timeout = 0s},
         "accept an upload to");
}

void Repository::put_blob(const std::string& digest, const http::FileBody& content) {
  finish_upload(start_upload(), digest, content);
}

void Repository::copy_blob(const std::string& digest, Repository& source) {
  http::Response started;
  if (source.name_.registry == name_.registry) {
    const StringMap mount = {{"mount", digest}, {"from", source.name_.repository}};
    started = send({.method = "POST",
                    .url = http::with_query(url_ + "blobs/uploads/", mount),
                    .repeatable = true});
  }
  if (started.status == 201) return;
  // A registry that will not mount may begin an upload instead, or refuse outright.
  if (!started.ok()) started = start_upload();

  BlobFile file;
  const auto keep = [&](std::string_view bytes) {
    file.add(bytes);
    return true;
  };
  source.expect({.url = source.url_ + "blobs/" + digest, .timeout = 0s, .on_data = keep}, "read");
  check_digest(digest, file.finish().digest);
  finish_upload(started, digest, file.body());
}

}  // namespace slipway::oci
