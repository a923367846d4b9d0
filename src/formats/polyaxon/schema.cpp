#include "formats/polyaxon/schema.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <ranges>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace slipway::polyaxon {
namespace {

// Each field is KEY:TYPE, with a * before a key that is required. A type is a section; text, bool,
// int, number, map or any; words (a command); names (a list, or text with commas); a|b for a
// choice; [TYPE] or {TYPE} for a list or a map of them; or =false for the only value that is
// supported. +SECTION brings in that section's fields. Kubernetes itself checks a plain `map`.
constexpr std::pair<std::string_view, std::string_view> sections[] = {
    {"file",
     "kind:component|operation version:number name:text description:text tags:names presets:names "
     "queue:text namespace:text isApproved:bool strictParams:bool termination:termination "
     "plugins:plugins cache:cache template:template inputs:[io] outputs:[io] params:{param} "
     "matrix:matrix run:run runPatch:run patchStrategy:post_merge|pre_merge|replace|isnull "
     "isPreset:bool pathRef:text component:file ports:[int] cmd:words env:{text} resources:{text} "
     "urlRef:text hubRef:text hardware:hardware artifactsStore:text requirements:text "
     "pythonVersion:text setup:text +pod"},
    {"hardware", "type:text slices:int nodes:int"},
    {"termination", "maxRetries:int timeout:int ttl:int hangTimeout:text"},
    {"plugins",
     "shm:=true collectArtifacts:bool mountArtifactsStore:bool auth:=false docker:=false "
     "tmux:=false sandbox:=false ssh:=false collectLogs:=false collectResources:=false "
     "syncStatuses:=false autoResume:=false externalHost:=false"},
    {"cache", "*disable:=true"},
    {"template", "enabled:bool description:text fields:[text]"},
    {"io",
     "*name:text description:text type:text value:any isOptional:bool isList:bool isFlag:bool "
     "argFormat:text connection:text toInit:bool toEnv:text validation:validation options:[any] "
     "delayValidation:=false"},
    {"validation",
     "gt:number ge:number lt:number le:number multipleOf:number minDigits:int maxDigits:int "
     "decimalPlaces:int regex:text minLength:int maxLength:int contains:any excludes:any "
     "options:[any] minItems:int maxItems:int keys:[text] containsKeys:[text] excludesKeys:[text] "
     "delay:=false"},
    {"param", "value:any contextOnly:bool connection:text toInit:bool toEnv:text"},
    {"matrix",
     "*kind:grid|random|mapping params:{space} values:[map] numRuns:int seed:int concurrency:int "
     "earlyStopping:[stopping]"},
    {"space",
     "*kind:choice|pchoice|range|linspace|logspace|geomspace|uniform|quniform|loguniform|"
     "qloguniform|normal|qnormal|lognormal|qlognormal *value:any"},
    {"stopping", "*kind:failure_early_stopping| *percent:number"},
    {"run",
     "kind:job|service|pytorchjob ports:[int] replicas:int rewritePath:bool isExternal:=false "
     "master:replica worker:replica nProcPerNode:int +pod"},
    {"replica", "replicas:int +pod"},
    {"pod",
     "container:container environment:environment connections:[text] volumes:[volume] init:[init] "
     "sidecars:[container]"},
    {"environment",
     "labels:{text} annotations:{text} nodeSelector:{text} affinity:affinity "
     "tolerations:[toleration] serviceAccountName:text hostAliases:[hostAlias] securityContext:map "
     "imagePullSecrets:[text] hostNetwork:bool hostPID:bool dnsPolicy:text dnsConfig:map "
     "schedulerName:text priorityClassName:text restartPolicy:Never|Always|OnFailure|ExitCode"},
    {"affinity", "nodeAffinity:map podAffinity:map podAntiAffinity:map"},
    {"toleration",
     "key:text operator:Exists|Equal value:text effect:NoSchedule|PreferNoSchedule|NoExecute "
     "tolerationSeconds:int"},
    {"hostAlias", "*ip:text hostnames:[text]"},
    {"container",
     "name:text image:text imagePullPolicy:Always|IfNotPresent|Never command:words args:words "
     "workingDir:text env:[variable] envFrom:[variables] resources:resources ports:[port] "
     "volumeMounts:[volumeMount] volumeDevices:[map] securityContext:map lifecycle:map "
     "livenessProbe:map readinessProbe:map startupProbe:map stdin:bool stdinOnce:bool tty:bool "
     "terminationMessagePath:text terminationMessagePolicy:text"},
    {"variable", "*name:text value:text valueFrom:valueFrom"},
    {"valueFrom", "secretKeyRef:keyRef configMapKeyRef:keyRef fieldRef:map resourceFieldRef:map"},
    {"keyRef", "*name:text *key:text optional:bool"},
    {"variables", "prefix:text secretRef:objectRef configMapRef:objectRef"},
    {"objectRef", "*name:text optional:bool"},
    {"resources", "limits:{text} requests:{text} claims:[map]"},
    {"port", "*containerPort:int name:text protocol:TCP|UDP|SCTP hostPort:int hostIP:text"},
    {"volumeMount",
     "*name:text *mountPath:text readOnly:bool subPath:text subPathExpr:text mountPropagation:text "
     "recursiveReadOnly:text"},
    {"volume",
     "*name:text emptyDir:map hostPath:map persistentVolumeClaim:map secret:map configMap:map "
     "projected:map downwardAPI:map csi:map ephemeral:map nfs:map image:map gcePersistentDisk:map "
     "iscsi:map"},
    {"init",
     "git:git file:initFile artifacts:artifacts paths:any connection:text path:text "
     "container:container"},
    {"git", "url:text revision:text flags:[text]"},
    {"initFile", "*content:text filename:text chmod:text kind:text"},
    {"artifacts", "files:[any] dirs:[any]"},
    {"connection",
     "*name:text *kind:gcs|s3|wasb|volume_claim|host_path|git|ssh|registry|storage|custom|http|"
     "grpc|slack|teams|discord|mattermost|pagerduty|webhook|mysql|postgres|oracle|vertica|sqlite|"
     "mssql|redis|presto|mongo|cassandra|ftp|hdfs|gcp|aws|azure description:text tags:names "
     "schema:map secret:resource configMap:resource env:[variable] annotations:{text}"},
    {"resource", "*name:text mountPath:text items:[text] defaultMode:int"},
    {"gcs", "*bucket:text mountPath:text readOnly:bool"},
    {"s3", "*bucket:text"},
    {"wasb", "*bucket:text"},
    {"volume_claim", "*volumeClaim:text *mountPath:text readOnly:bool"},
    {"host_path", "*hostPath:text *mountPath:text readOnly:bool"},
    {"storage", "*mountPath:text"},
    {"registry", "url:text insecure:=false"}};

// Parts of Polyaxon's format that slipway does not have: keys, and values of `kind`.
struct Unsupported {
  std::string_view section, names;
  const char *why, *next;
};

constexpr const char* needs_server = "it needs Polyaxon's server";
constexpr const char* needs_metrics = "it needs Polyaxon's server to collect metrics";
constexpr const char* leave_out = "leave it out";

constexpr Unsupported unsupported[] = {
    {"file", "dagRef joins events dependencies trigger conditions skipOnUpstreamSkip",
     "operations that wait for each other need Polyaxon's server",
     "run them from a script, with `slipway workload wait` between them"},
    {"file", "schedule", needs_server, "call `slipway run` from cron or from CI"},
    {"file", "hooks", needs_server, "run the hook from a script, after `slipway workload wait`"},
    {"file", "build", "slipway builds no Dockerfiles", "name a ready image; -u ships your code"},
    {"file", "mount", needs_server, "ship a folder with -u"},
    {"file", "cost", "a queue's quota counts chips", leave_out},
    {"cache", "ttl io sections", "slipway never reuses a run's outputs", leave_out},
    {"termination", "culling probe", "nothing watches a service for idleness",
     "stop it with `slipway ops stop`"},
    {"termination", "podFailurePolicy", "slipway sets one, under which preemptions are free",
     "use maxRetries"},
    {"plugins", "logLevel sidecar notifications", "there is no Polyaxon sidecar", leave_out},
    {"param", "ref", "another run's outputs are known only to Polyaxon's server", "give the value"},
    {"matrix", "hyperband bayes tpe hyperopt iterative", needs_metrics,
     "use grid, random or mapping"},
    {"space", "daterange datetimerange", "dates are not counted", "list them in a choice"},
    {"stopping", "metric_early_stopping", needs_metrics, leave_out},
    {"run", "dag", "operations that wait for each other need Polyaxon's server",
     "run them from a script, with `slipway workload wait` between them"},
    {"run", "tfjob mpijob paddlejob mxjob xgbjob raycluster rayjob daskcluster daskjob",
     "it needs an operator of its own", "use job, service or pytorchjob"},
    {"run", "elasticPolicy cleanPodPolicy schedulingPolicy",
     "a pytorchjob is a JobSet, whose pods are admitted together and end together", leave_out},
    {"environment", "nodeName", "it would go round the queue", "use nodeSelector"},
    {"environment", "priority", "Kubernetes takes it from the class", "use priorityClassName"},
    {"init", "dockerfile", "slipway builds no Dockerfiles", "name a ready image"},
    {"init", "tensorboard lineageRef modelRef artifactRef", needs_server,
     "copy the files with `artifacts`"},
    {"artifacts", "workers", "files are copied one at a time", leave_out}};

struct Field {
  std::string key;
  std::string type;
  bool is_required = false;
};

using Fields = std::vector<Field>;

Fields parse_fields(std::string_view section) {
  Fields fields;
  const auto* row = std::ranges::find_if(sections, [&](auto& it) { return it.first == section; });
  for (const std::string& word : split(row->second, ' ')) {
    if (word.starts_with('+')) {
      append_all(fields, parse_fields(word.substr(1)));
      continue;
    }
    const std::size_t start = word.starts_with('*') ? 1 : 0;
    const auto colon = word.find(':');
    fields.push_back({word.substr(start, colon - start), word.substr(colon + 1), start == 1});
  }
  return fields;
}

const Fields& fields_of(std::string_view section) {
  static const auto all = [] {
    std::map<std::string_view, Fields> parsed;
    for (const auto& row : sections) parsed[row.first] = parse_fields(row.first);
    return parsed;
  }();
  return all.at(section);
}

bool is_spelling_of(const std::string& typed, const std::string& key) {
  return typed == key || (typed.contains('_') && replace_all(typed, "_", "") == lower_case(key));
}

const Unsupported* find_unsupported(std::string_view section, const std::string& word) {
  for (const Unsupported& row : unsupported) {
    const auto is_it = [&](const std::string& name) { return is_spelling_of(word, name); };
    if (row.section == section && std::ranges::any_of(split(row.names, ' '), is_it)) return &row;
  }
  return nullptr;
}

[[noreturn]] void mismatch(const Node& node, const std::string& path, const char* wanted) {
  node.refuse(fmt::format("{} must be {}", path.empty() ? "the file" : path, wanted),
              "it is " + kind_in_words(node),
              node.kind == Node::Kind::scalar
                  ? "correct the value"
                  : "check the indentation, and put quotes round text that has \": \" in it");
}

void make_text(Node& node, const std::string& path) {
  if (node.is_text()) return;
  if (node.kind != Node::Kind::scalar && !node.is_data) mismatch(node, path, "text");
  node.scalar = node.spelling.empty() ? plain_text(node) : node.spelling;
  node.kind = Node::Kind::scalar;
  node.children.clear();
}

void conform_words(Node& node, const std::string& path) {
  if (!node.is_list()) return make_text(node, path);
  // An optional input that has no value leaves no word.
  std::erase_if(node.children, [](const Node& word) { return word.is_null(); });
  for (Node& word : node.children) {
    if (word.is_data && !word.is_text()) word = node_of(python_text(word), word.place);
    make_text(word, "each item of " + path);
  }
}

// `lr: 0.1` is short for `lr: {value: 0.1}`.
void make_long_form(Node& param) {
  const auto is_its_key = [](const Node& member) {
    const auto is_it = [&](const Field& field) { return is_spelling_of(member.key, field.key); };
    return member.key == "ref" || std::ranges::any_of(fields_of("param"), is_it);
  };
  if (param.is_map() && (param.children.empty() || std::ranges::any_of(param.children, is_its_key)))
    return;
  Node whole = empty_map(param.place);
  whole.key = param.key;
  whole.set("value", std::move(param));
  param = std::move(whole);
}

void conform_section(Node& node, std::string_view section, const std::string& path) {
  if (!node.is_map()) mismatch(node, path, "a map");
  const std::string prefix = path.empty() ? "" : path + ".";
  const std::string subject = path.empty() ? "the file" : path;
  const Fields& fields = fields_of(section);
  // The kind comes first, since the keys of one that is unsupported would look like typos.
  const Field* kinds = find_by(fields, "kind", &Field::key);
  if (Node* kind = node.find("kind"); kind != nullptr && kinds != nullptr) {
    if (const auto* row = find_unsupported(section, kind->text())) {
      kind->refuse(fmt::format("{}kind {} is not supported", prefix, kind->text()), row->why,
                   row->next);
    }
    conform(*kind, kinds->type, prefix + "kind");
  }
  std::erase_if(node.children, [&](const Node& member) {
    const auto* row = find_unsupported(section, member.key);
    if (row != nullptr && is_truthy(member)) {
      member.refuse(prefix + member.key + " is not supported", row->why, row->next);
    }
    return row != nullptr;
  });
  std::set<std::string> seen;
  for (Node& member : node.children) {
    const Field* field =
        first_passing(fields, [&](const Field& it) { return is_spelling_of(member.key, it.key); });
    if (field == nullptr) {
      const auto keys = list_of(fields, &Field::key);
      member.refuse(fmt::format("{} has no key \"{}\"", subject, member.key),
                    nearest_or(member.key, keys, ""), "correct its spelling or its indentation");
    }
    member.key = field->key;
    if (!seen.insert(member.key).second) {
      member.refuse(prefix + member.key + " is given twice", "it has two spellings", "remove one");
    }
    conform(member, field->type, prefix + member.key);
  }
  for (const Field& field : fields) {
    if (!field.is_required || node.has(field.key)) continue;
    node.refuse(subject + " lacks " + field.key, "it is required", "add it");
  }
}

void conform_scalar(Node& node, std::string_view type, const std::string& path) {
  const bool is_number = type == "int" || type == "number";
  const Json value = is_number ? number_of(node, type == "int") : boolean_of(node);
  if (value.is_null() && !is_number) mismatch(node, path, "true or false");
  if (value.is_null()) mismatch(node, path, type == "int" ? "a whole number" : "a number");
  node.scalar = value;
  if (type.starts_with('=') && type.substr(1) != compact_json(value)) {
    node.refuse(fmt::format("{}: {} is not supported", path, compact_json(value)),
                fmt::format("slipway always acts as if it were {}", type.substr(1)), leave_out);
  }
}

}  // namespace

void conform(Node& node, std::string_view type, const std::string& path) {
  if (type == "param") make_long_form(node);
  if (node.is_null() || type == "any" || (node.is_template() && type != "names")) return;
  if (type == "text") return make_text(node, path);
  if (type == "words") return conform_words(node, path);
  if (type == "int" || type == "number" || type == "bool" || type.starts_with('=')) {
    return conform_scalar(node, type, path);
  }
  if (type.contains('|')) {
    make_text(node, path);
    return require_one_of(node, path, node.text(), trim(replace_all(type, "|", " ")));
  }
  if (type == "names" && node.is_text()) {
    const Node whole =
        std::exchange(node, {.kind = Node::Kind::list, .key = node.key, .place = node.place});
    for (const auto& name : split(whole.text(), ',')) {
      node.push({.scalar = trim(name), .place = whole.place, .is_data = whole.is_data});
    }
  }
  if (type == "names") type = "[text]";
  if (type == "map") type = "{any}";
  if (!type.starts_with('[') && !type.starts_with('{')) return conform_section(node, type, path);

  const bool wants_list = type.starts_with('[');
  if (wants_list ? !node.is_list() : !node.is_map()) {
    mismatch(node, path, wants_list ? "a list" : "a map");
  }
  type = type.substr(1, type.size() - 2);
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    auto& child = node.children[i];
    const std::string inner = wants_list ? fmt::format("{}[{}]", path, i) : path + "." + child.key;
    if (child.is_null() && wants_list && type != "any") mismatch(child, inner, "given");
    conform(child, type, inner);
  }
}

std::string nearest_or(std::string_view word, const std::vector<std::string>& names,
                       const std::string& otherwise) {
  return names.empty() ? otherwise : "the nearest is " + nearest(word, names, 1).front();
}

bool is_among(std::string_view word, std::string_view known) {
  return std::ranges::contains(split(known, ' '), word);
}

void require_one_of(const Node& at, const std::string& what, const std::string& word,
                    std::string_view known) {
  const auto words = split(known, ' ');
  if (std::ranges::contains(words, word)) return;
  at.refuse(fmt::format("{} cannot be \"{}\"", what, word.substr(0, 64)),
            nearest_or(word, words, ""), "use one of " + joined(words, ", "));
}

Json boolean_of(const Node& node) {
  const std::string word = lower_case(plain_text(node));
  if (is_among(word, "true t yes y on 1")) return true;
  if (is_among(word, "false f no n off 0")) return false;
  return nullptr;
}

Json number_of(const Node& node, bool is_whole) {
  if (node.scalar.is_number_integer()) return node.scalar;
  std::string_view text = trim(node.text());
  if (text.starts_with('+')) text.remove_prefix(1);
  if (const auto whole = parse_integer(text)) return *whole;
  double number = 0;
  if (node.scalar.is_number()) {
    number = node.scalar.get<double>();
  } else if (const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
             error != std::errc{} || end != text.end() || !std::isfinite(number)) {
    return nullptr;
  }
  if (!is_whole) return number;
  // Beyond this a double no longer holds every whole number.
  if (number != std::trunc(number) || std::abs(number) > 9e15) return nullptr;
  return static_cast<std::int64_t>(number);
}

}  // namespace slipway::polyaxon
