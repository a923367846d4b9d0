// What the server sends of one run, of past runs and of usage.

interface Rival {
  name: string;
  submitter: string | null;
  priority: string;
  amount: number;
}

/** As `workload why` prints it. */
interface Why {
  reason: string;
  summary: string;
  next: string;
  evidence: string[];
  line: { position: number; holding: number; holders: Rival[]; ahead: Rival[] } | null;
  failure: RunFailure | null;
  earlier_failure: RunFailure | null;
}

interface RunFailure {
  class: string;
  lines: string[];
  pod: string | null;
  slice: number | null;
  worker: number | null;
  trial?: number;
}

/** Whose log shows a failure. A sweep's `worker` is its trial. */
interface Culprit {
  name: string;
  slice: number | null;
  worker: number | null;
  previous: boolean;
}

interface RunWorker {
  pod: string;
  slice: number | null;
  worker: number | null;
  state: string;
  node: string | null;
  pool: string | null;
}

interface Moment {
  time: string;
  reason: string;
  message: string;
  count?: number;
}

interface RunCost {
  cost: number | null;
  currency: string;
  chip_hours: number;
  exact: boolean;
  items: unknown[];
  problems: string[];
}

interface Review {
  programs: { title: string; parts: { label: string; text: string }[] }[];
  warning: string | null;
}

/** As `ops get` prints it. */
interface Attempt {
  key: string;
  number: number;
  in_place: number;
  trial: number | null;
  rerun: boolean;
  queued_seconds: number;
  start: string;
  running: string | null;
  end: string | null;
  ending: string | null;
  last_progress: string | null;
  last_step: number | null;
  stalled_since: string | null;
  counted: boolean;
  exact: boolean;
  pools: string[];
  cause: {
    class: string;
    reason: string;
    message: string;
    next: string | null;
    worker: string | null;
    node: string | null;
    exit_code: number | null;
    lines: string[];
    stacks: string | null;
  } | null;
}

/** How `usage` counts an attempt's time, in seconds. `from` is Unix time. */
type Span = Record<
  "from" | "held" | "queued" | "startup" | "restarts" | "stalls" | "unclassified",
  number
>;

/** As `workload describe` prints it, with what `ops get` does. A bare record has only the latter. */
interface Description extends Run {
  why?: Why;
  workers?: RunWorker[];
  timeline?: Moment[];
  cost?: RunCost | null;
  statuses: Moment[];
  resolved: Record<string, unknown> & {
    attempts: Attempt[] | null;
    totals: { dropped: number } | null;
  };
  review: Review | null;
  spans?: Span[];
  no_attempts?: Failure;
  gone: boolean;
  supervised: boolean;
}

interface LogLine {
  line: string;
  time: string;
  pod: string;
  workers: string[];
  gap?: string;
}

interface Log {
  has_log: boolean;
  most: number;
  lines: LogLine[];
}

/** As `workload stacks` prints it. */
interface Stacks {
  groups: { workers: { worker: string }[]; stacks: string | null; problem: string | null }[];
  odd_worker: string | null;
  misses_some: boolean;
}

/** As `ops ls` prints it. */
interface Summary {
  id: string | null;
  uuid: string | null;
  name: string;
  namespace: string;
  project: string | null;
  tags: string[];
  status: string;
  reason: string;
  message: string;
  submitter: string | null;
  approved_by: string | null;
  finished: string | null;
  queue: string | null;
  device: string | null;
  restarts: number | null;
  chip_seconds: number | null;
}

type Step = "day" | "month";

interface UsageRow
  extends Partial<
    Record<Step | "namespace" | "queue" | "user" | "project" | "run" | "run_id", string | null>
  > {
  device: string | null;
  chip_hours: number;
  cost: number | null;
  goodput: number | null;
  queued_chip_hours: number;
  startup_chip_hours: number;
  restart_chip_hours: number;
  stall_chip_hours: number;
  unclassified_chip_hours: number;
  exact: boolean;
}

/** As `usage` prints it. */
interface Usage {
  window: { since: string; until: string };
  namespaces: string[] | null;
  rows: UsageRow[];
  totals: UsageRow[];
  cost: number | null;
  known_cost: number;
  currency: string;
  capacity: {
    rows: {
      machine_type: string | null;
      capacity: string;
      reservation: string | null;
      chip_hours: number;
      used: number;
      idle_chip_hours: number;
      idle_cost: number | null;
    }[];
  } | null;
  exact: boolean;
  unseen: { periods: { since: string; until: string }[]; runs: number; namespaces: string[] };
  notes: string[];
}
