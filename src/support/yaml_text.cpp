#include "support/yaml_text.hpp"

#include "support/text.hpp"

namespace slipway {

std::string ready_for_parser(std::string_view yaml) {
  // UTF-16 is the parser's to decode.
  if (yaml.contains('\0')) return std::string(yaml);
  std::string text = replace_all(replace_all(yaml, "\r\n", "\n"), "\r", "\n");
  // The parser overlooks an open quote only if the text ends with its line.
  if (text.ends_with('\n')) text += '#';
  return text;
}

const char* advice_on_yaml(std::string_view yaml) {
  if (yaml.starts_with("```")) return "remove the ``` lines";
  if (yaml.contains("\n\t")) return "indent with spaces, not tabs";
  if (yaml.contains("\u00a0")) return "replace the file's no-break spaces with plain ones";
  return "check the indentation and the quotes on this line and the one before";
}

}  // namespace slipway
