#pragma once

#include <string>

namespace slipway::image {

// An image's name, with Docker's defaults filled in.
struct Reference {
  std::string registry;
  std::string repository;
  // A tag, or a digest such as "sha256:...".
  std::string version;

  bool by_digest() const { return version.contains(':'); }
  std::string text() const;
  // Container Registry or Artifact Registry: the only hosts that get the user's Google token.
  bool is_on_google() const;
};

// In lower case, and with Docker Hub under one name.
std::string canonical_registry(const std::string& host);

// Throws a usage error.
Reference parse_reference(const std::string& text);

// The same for the value of --image-repository, which may have no tag.
Reference parse_repository(const std::string& text);

// Where xpk pushes: gcr.io/PROJECT/USER-runner.
std::string default_repository(const std::string& project, const std::string& user);

}  // namespace slipway::image
