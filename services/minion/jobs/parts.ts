import type { MinionConfig } from "../../../libs/config/index.ts";
import type { Logger } from "../../../libs/logging/index.ts";
import type { Platform } from "../../../libs/platform/index.ts";
import type { EventOutbox } from "../host/event-outbox.ts";
import type { RemoteHost } from "../host/remote-host.ts";
import type { MasterClock } from "../link/master-clock.ts";
import type { Uplink } from "../link/uplink.ts";
import type { Journal } from "../store/journal.ts";
import type { MinionSecrets } from "../store/secrets.ts";
import type { Spool } from "../store/spool.ts";
import type { Workshop } from "./workshop.ts";

/** What one running minion is made of. */
export interface Parts extends Platform {
  readonly config: MinionConfig;
  /** Names this process. */
  readonly instance: string;
  readonly uplink: Uplink;
  readonly masterClock: MasterClock;
  readonly host: RemoteHost;
  readonly workshop: Workshop;
  readonly journal: Journal;
  readonly spool: Spool;
  readonly outbox: EventOutbox;
  readonly secrets: MinionSecrets;
  readonly log: Logger;
  /** Fires when the minion is told to stop. */
  readonly signal: AbortSignal;
}
