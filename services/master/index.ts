import { Authority } from "../../libs/authority/index.ts";
import { connectTo, readBusProfile } from "../../libs/bus/index.ts";
import { type MasterConfig, masterPaths, programArgv } from "../../libs/config/index.ts";
import type { Logger } from "../../libs/logging/index.ts";
import { serveMetrics } from "../../libs/metrics/index.ts";
import { PillarPool } from "../../libs/pillar/pool/index.ts";
import { systemPlatform } from "../../libs/platform/index.ts";
import type { SaltCheckRequest, SaltReport } from "./from-salt/check.ts";
import { watchRoots } from "./health/roots.ts";
import { LedgerFiles } from "./ledger/files.ts";
import { claimLedgerFolder } from "./ledger/folder.ts";
import { LiveConfig } from "./live-config.ts";
import { MasterMetrics } from "./metrics.ts";
import { openRendererProcess } from "./reactor/renderer-process.ts";
import { serveTerms } from "./serve-terms.ts";
import type { Master } from "./term.ts";

export type { SaltReport };

/** Tells which of a Salt master's minions would run whole. A running master never loads this. */
export async function checkSalt(request: SaltCheckRequest): Promise<SaltReport> {
  return (await import("./from-salt/check.ts")).checkSalt(request);
}

/** Runs a master, leading or standing by, until the signal fires. */
export async function runMaster(config: MasterConfig, log: Logger, signal: AbortSignal): Promise<void> {
  const paths = masterPaths(config);
  const { format: _, ...bus } = readBusProfile(paths.bus);
  const authority = Authority.read(paths.authority);
  const ledgerFolder = claimLedgerFolder(paths.masterState, log);
  const ledgerFiles =
    ledgerFolder === undefined ? undefined : new LedgerFiles(ledgerFolder, systemPlatform, log);
  const pillarPool = new PillarPool({ workerArgv: programArgv("pillar-worker"), log });
  const master: Master = {
    ...systemPlatform,
    config: new LiveConfig(config, log),
    authority,
    pillarPool,
    ownSeal: authority.exchangeKey.sealWith(authority.exchangeKey.publicKey),
    runOrchestration: async (...given) =>
      (await import("./orchestration/engine-process.ts")).runInProcess(...given),
    openRenderer: openRendererProcess,
    log,
    ledgerFiles,
  };
  const metrics = new MasterMetrics();
  const { metrics_host: host, master_metrics_port: port } = config.settings;
  const stopMetrics =
    port === undefined ? undefined : await serveMetrics({ host, port }, () => metrics.collect());
  const rootsWatch = watchRoots(master);
  try {
    await serveTerms(master, metrics, { ...bus, transport: connectTo }, signal);
  } finally {
    rootsWatch.cancel();
    stopMetrics?.();
    await pillarPool.close();
  }
}
