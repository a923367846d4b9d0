// What the server sends. Only the fields that the page uses are named.

interface Failure {
  /** An error's code, or "filtered" for what a flag of the dashboard leaves out. */
  code: string;
  what: string;
  cause: string;
  next: string;
}

/** As `cluster describe` prints it. A count that is null is not known. */
interface Pool {
  name: string;
  /** Only of the TPUs and GPUs that the catalog knows. */
  class?: string;
  /** idle, busy, broken, degraded, provisioning, stopping, empty or unknown. */
  state: string;
  machine_type: string;
  accelerator: string | null;
  topology: string | null;
  slice_hosts: number | null;
  missing_hosts: number | null;
  /** Those of the missing that are not even nodes. */
  absent_hosts: number;
  chips: number | null;
  held_chips: number | null;
  idle_chips: number | null;
  stranded_chips: number | null;
  unallocatable_chips: number | null;
}

interface Totals {
  simulated: boolean;
  chips: { total: number; held: number | null; stranded: number | null; unallocatable: number };
  seen_held_chips: number;
  hosts: number;
  healthy_hosts: number;
}

interface Finding {
  reason: string;
  subject: string;
  message: string;
  next: string;
}

interface Occupant {
  name: string;
  id: string | null;
}

/** As `node list` prints it, without what it lacks. */
interface Host {
  name: string;
  pool: string;
  /** "Unknown" stands for "Idle" where some pods cannot be seen. */
  state: string;
  why?: string;
  failure?: string;
  validation?: string;
  cordoned?: boolean;
  cordon?: { reason: string | null; user: string | null; time: string };
  strikes?: { strikes: number; runs: number; last: string; last_reason: string };
  troubles: { reason: string; message: string }[];
  occupants: Occupant[];
}

interface Run {
  id: string;
  name: string;
  namespace: string;
  kind: string;
  submitter: string | null;
  queue: string | null;
  status: string;
  reason: string;
  message: string;
  since: string;
  created: string;
  priority: string | null;
  device: string | null;
  slices: number;
  hosts: number;
  chips: number;
  restarts: number;
  preemptions: number;
}

/** What `workload why` says of a queued run: its place in a line, or else a summary. */
interface Place {
  position?: number;
  line?: string;
  complete?: boolean;
  summary?: string;
}

interface Queue {
  name: string;
  description: string;
  state: string;
  requires_approval: boolean;
  require_validation: boolean;
  admitted: number;
  waiting: number;
  usage: ({ flavor: string; resource: string } & Record<
    "quota" | "used" | "borrowed" | "withheld",
    number
  >)[];
}

/** A class in one queue, as `cluster readiness` prints it. */
interface Standing {
  class: string;
  queue: string;
  state: string;
  reason: string | null;
  next: string | null;
  validation: string | null;
  validated: string | null;
  bad_nodes: string[];
  hosts: number;
  driver_owner: string;
}

interface Validation {
  id: string;
  time: string;
  user: string;
  level: string;
  class: string;
  queue: string;
  verdict: string;
  bad_nodes: number;
  checks: { name: string; verdict: string }[];
}

interface Check {
  name: string;
  verdict: string;
  findings?: {
    verdict: string;
    detail: string;
    next: string | null;
    hosts: number;
    nodes: string[];
  }[];
  /** By unit, and then by host. */
  measurements?: Record<string, Record<string, number>>;
}

/** As `cluster readiness ID` prints it. */
interface ValidationRecord extends Omit<Validation, "bad_nodes" | "checks"> {
  bad_nodes: string[];
  checks: Check[];
  driver_owner: string;
  service_account: string;
  images: string[];
  fingerprint: Record<string, string[]>;
}

interface Board {
  pools: Map<string, Pool>;
  hosts: Map<string, Host>;
  totals: Map<string, Totals>;
  findings: Map<string, Finding>;
  runs: Map<string, Run>;
  places: Map<string, Place>;
  queues: Map<string, Queue>;
  classes: Map<string, Standing>;
  validations: Map<string, Validation>;
  /** Why a part of the board is not whole. The keys are listed in src/dashboard/gaps.hpp. */
  gaps: Map<string, Failure>;
}

interface News {
  version: number;
  whole: boolean;
  sections: Record<string, Record<string, unknown>>;
}

interface Figure {
  value: number | null;
  missing: { message: string } | null;
  history?: (number | null)[];
}

type Measure =
  | "duty_cycle"
  | "tensorcore"
  | "memory"
  | "memory_bandwidth"
  | "readiness"
  | "availability";

/** As `cluster health` prints it. */
interface Report {
  source: string | null;
  simulated: boolean;
  window: { since: string; until: string; step_seconds: number };
  pools: ({ name: string } & Partial<Record<Measure, Figure>>)[];
  interruptions: { pool: string | null; kind: string; reason: string; nodes: number }[] | null;
  repairs:
    | { pool: string | null; started: string; seconds: number | null; status: string }[]
    | null;
  findings: { message: string; next: string }[];
  missing: Record<string, { message: string }>;
  time_to_recover: Figure;
  time_between_interruptions: Figure;
}

/** A view or a panel. It is made once, and told of each change until `signal` says that it has gone. */
type Part = (root: HTMLElement, signal: AbortSignal) => () => void;

type Child = Node | string | null | false;
