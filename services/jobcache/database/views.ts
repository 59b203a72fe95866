import { HOOK_TAG, OUTCOMES } from "../../../libs/protocol/index.ts";

/** The SQL interface. A view may gain columns at its end, and never loses or reorders one. */

export interface View {
  readonly about: string;
  readonly from: string;
  /** Each column's comment, and its expression where that is more than its name. */
  readonly columns: Record<string, string | readonly [comment: string, expression: string]>;
}

const jid = "The job's id: 20 digits.";
const minion = "The minion's id.";
const published_at = "When the job entered the log; for a scheduled job, when it started.";
const fun = "The job's function; those of a compound command are joined by commas.";

const sudo_user = "Who ran the command through sudo, by the command's own word.";

export const VIEWS: Record<string, View> = {
  jobs: {
    about: "One row for each job.",
    from: "brine_private.jobs",
    columns: {
      jid,
      fun,
      target: "The target as it was given; the names of a list are joined by commas.",
      target_type: "The kind of target, such as glob, list, grain or compound.",
      user: "The operator whose credential published it, schedule@MINION, or brine-call@MINION.",
      published_at,
      schedule: "The entry of the minion's schedule that ran it, if one did.",
      retry_of: "The job that this one retries.",
      cancelled_by: "The operator who cancelled it.",
      sudo_user,
      cause_jid: "The orchestration that it is a step of, or the job whose event it reacts to.",
      cause_sequence: "For a reaction, the sequence in the log of the event that caused it.",
    },
  },
  job_arguments: {
    about: "What each job was called with. It may hold secrets.",
    from: "brine_private.jobs",
    columns: { jid, calls: "A list with {fun, args, kwargs} for each of the job's functions." },
  },
  job_totals: {
    about: "One row for each job, with its count of each outcome and its duration.",
    from: "brine_private.jobs",
    columns: {
      jid,
      fun,
      published_at,
      closed_at: "When its last minion finished; null while any is pending, queued or running.",
      duration: ["From published_at to closed_at.", "closed_at - published_at"],
      minions: "The size of its roster.",
      ...Object.fromEntries(OUTCOMES.map((outcome) => [outcome, `Minions whose outcome is ${outcome}.`])),
      silent: [
        "Minions that were given up on without a return.",
        "not_connected + no_response + lost + expired + skipped + unknown_minion",
      ],
      undecided: "Minions left off the roster because the target needed facts that were missing.",
    },
  },
  outcomes: {
    about: "One row for each minion on each job's roster.",
    from: "brine_private.runs left join brine_private.jobs using (jid)",
    columns: {
      jid,
      minion,
      outcome: `One of ${OUTCOMES.join(", ")}.`,
      reason: "The evidence for an outcome other than success.",
      retcode: "The return code; null without a return.",
      started_at: "When the minion started the job; null if it never did.",
      finished_at: "When it returned or was given up on; null while pending, queued or running.",
      published_at: [published_at, "runs.published_at"],
      released_at: "When the master sent it to this minion; null if it never did.",
      fun,
    },
  },
  returns: {
    about: "One row for each return. It may hold secrets.",
    from: "brine_private.returns",
    columns: {
      jid,
      minion,
      value: "What the minion returned, as far as JSON can hold it.",
      success: "False when the function reported a failure.",
      raw: "What the minion returned, exactly, in msgpack.",
    },
  },
  undecided: {
    about: "Minions that a job's target neither selected nor excluded. They are off its roster.",
    from: "brine_private.undecided",
    columns: { jid, minion, reason: "Which facts were missing." },
  },
  state_runs: {
    about: "One row for each return that holds state results.",
    from: "brine_private.state_runs",
    columns: {
      jid,
      minion,
      published_at,
      states: "How many states it holds.",
      changed: "States that succeeded with changes.",
      would_change: "States that test=True found out of line.",
      failed: "States that failed.",
    },
  },
  state_results: {
    about: "One row for each state of each state run. state_id, name, comment and changes may hold secrets.",
    from: "brine_private.state_results",
    columns: {
      jid,
      minion,
      position: "Its place in the run, from 1.",
      published_at,
      sls: "The SLS that declares it.",
      state_id: "Its id.",
      label: "Its id, or null where the id is also a name that may hold a secret, such as a command.",
      fun: "Its function, such as file.managed.",
      name: "Its name argument.",
      result: "True or false; null when test=True found that it would change something.",
      changed: "Whether it reported changes, made or predicted.",
      duration_ms: "How long it took, in milliseconds.",
      comment: "Its comment.",
      changes: "Its changes; null without any.",
    },
  },
  orchestration_steps: {
    about: "One row for each step that an orchestration has reached. state_id and comment may hold secrets.",
    from: "brine_private.steps",
    columns: {
      jid: "The orchestration's jid.",
      state_id: "The step's id.",
      label: [
        "Its id, or null for a state on the master, whose id may be a command.",
        "case when fun like 'salt.%' then state_id end",
      ],
      fun: "Its state function, such as salt.state.",
      sls: "The SLS that declares it.",
      outcome: [
        "One of running, succeeded, failed and would_act.",
        `case when ended_at is null then 'running' when result then 'succeeded'
          when not result then 'failed' else 'would_act' end`,
      ],
      began_at: "When it began.",
      ended_at: "When it ended; null while it runs.",
      changed: "Whether it reported changes; null while it runs.",
      comment: "Its comment; null while it runs.",
      child_jids: [
        "The jobs that it published, oldest first.",
        `array(select child.jid from brine_private.jobs as child
          where child.cause_jid = steps.jid and child.cause_step = steps.key order by child.jid)`,
      ],
    },
  },
  events: {
    about: "One row for each event that a minion, a hook or event.send sent. data may hold secrets.",
    from: "brine_private.events",
    columns: {
      event_id: ["Its name, which is the same for each copy in the log.", "sender || '/' || id"],
      tag: "Its tag.",
      source: [
        "One of minion, beacon, hook and runner.",
        `case when beacon is not null then 'beacon' when sender <> '' then 'minion'
          when tag || '/' like '${HOOK_TAG}/%' then 'hook' else 'runner' end`,
      ],
      minion: ["The minion that sent it, if one did.", "nullif(sender, '')"],
      user: "Who sent a hook or ran event.send; null for a hook that needed no login.",
      jid: "The job that sent it, by its minion's word.",
      logged_at: "When it entered the log.",
      fired_at: "When its minion sent it, by that minion's clock.",
      sequence: "Its sequence in the log.",
      data: "What was sent.",
    },
  },
  reactions: {
    about:
      "One row for each action of a reactor, each failed render and each stop by a limit. detail may hold secrets.",
    from: "brine_private.reactions",
    columns: {
      id: ["Its id: 20 digits.", "jid"],
      file: "The reactor's file, as the reactor key has it.",
      name: "The action's id in that file.",
      fun: "Its function, such as local.cmd.run.",
      target: "The target of a local action.",
      outcome: "One of pending, running, published, no_minions, succeeded, failed, interrupted and stopped.",
      jid: ["The job that it published.", "case when outcome = 'published' then jid end"],
      decided_at: "When its file had been rendered.",
      ended_at: "When it published its job or ended; null until then.",
      event_id: [
        "Its event, which is in events unless it is about a job, a key or presence.",
        "sender || '/' || event_id",
      ],
      tag: "The event's tag.",
      minion: ["The minion that sent the event, if one did.", "nullif(sender, '')"],
      event_at: "When the event entered the log.",
      event_sequence: "The event's sequence in the log.",
      detail: "Why it failed or was stopped, or a runner's warnings.",
      note: "The action's keys that changed nothing.",
    },
  },
  minions: {
    about: "One row for each accepted minion.",
    from: "brine_private.minions left join brine_private.grains using (minion) where public_key is not null",
    columns: {
      minion,
      connected: "Whether its daemon is connected now.",
      since: "When it last went online or offline; null if it never connected.",
      grains: "Its latest grains, which are its own claim; null until it has sent them.",
      reason: "Why it is offline.",
      address: "The address that it is connected from.",
    },
  },
  presence: {
    about: "One row for each unbroken stretch in which a minion was connected.",
    from: "brine_private.presence",
    columns: {
      minion,
      connected_at: "When it came online.",
      disconnected_at: "When it went offline; null while it is connected.",
      reason: "Why it went offline.",
      address: "The address that it connected from.",
    },
  },
  audit: {
    about: "One row for each login, refusal, and change to a key or a credential.",
    from: "brine_private.audit",
    columns: {
      at: "When it entered the log.",
      user: "Who did it, or tried to; null when that is nobody known.",
      action: "What was done or tried, such as login, key.accept or cmd.run.",
      subject: "What was acted on: a target, a minion's id or a credential's name.",
      allowed: "False when it was refused.",
      via: "How a user under access rules came: restricted, token, or a backend of external_auth.",
      sudo_user,
      source: "The address that a login came from.",
      detail: "Why it was refused, or more about the change.",
      count: "1, but for the action flood, which stands for this many refusals.",
    },
  },
  set_aside: {
    about: "Events of the log that could not be projected, in whole or in part.",
    from: "brine_private.set_aside",
    columns: {
      sequence: "Its sequence in the log.",
      logged_at: "When it entered the log.",
      subject: "Its subject, which ends in the minion's id if a minion sent it.",
      problem: "What was wrong with it.",
    },
  },
  projection: {
    about: "One row: the last event that these views reflect.",
    from: "brine_private.cursor",
    columns: { sequence: "Its sequence in the log.", logged_at: "When it entered the log." },
  },
};
