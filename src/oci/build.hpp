#pragma once

#include "oci/repository.hpp"

namespace slipway::oci {

// A folder on top of a base image. Making one only reads; its digest is known before any push.
class Build {
 public:
  Build(const Access& access, const Path& folder, const image::Reference& base,
        const image::Reference& destination, const std::string& architecture);

  // The image, by digest.
  const image::Reference& name() const { return name_; }
  bool is_pushed() const { return is_pushed_; }

  // Uploads what the registry lacks.
  void push();

 private:
  Repository base_;
  Repository destination_;
  image::Reference name_;
  BlobFile layer_file_;
  image::Layer layer_;
  image::Image image_;
  bool is_pushed_ = false;
};

}  // namespace slipway::oci
