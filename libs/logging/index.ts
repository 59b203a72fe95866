import pino, { type Logger } from "pino";
import { isoTime } from "../protocol/index.ts";

export type { Logger };

/** Salt's level names, and pino's for each. */
const LEVELS = {
  all: "trace",
  garbage: "trace",
  trace: "trace",
  debug: "debug",
  profile: "debug",
  info: "info",
  warn: "warn",
  warning: "warn",
  error: "error",
  critical: "fatal",
  quiet: "silent",
} as const;

export type LogLevel = keyof typeof LEVELS;

/** Logs to standard error: readable lines on a terminal, JSON anywhere else. */
export async function createLogger(service: string, level: LogLevel): Promise<Logger> {
  const options = {
    name: service,
    level: LEVELS[level],
    timestamp: () => `,"time":"${isoTime(Date.now())}"`,
  };
  if (process.stderr.isTTY) {
    const { default: pretty } = await import("pino-pretty");
    const colorize = !process.env.NO_COLOR;
    return pino(
      options,
      pretty({ destination: 2, sync: true, colorize, singleLine: true, ignore: "pid,hostname" }),
    );
  }
  const destination = pino.destination({ dest: 2, sync: true, maxLength: 1024 * 1024 });
  // A full disk under the log file must not end the service.
  destination.on("error", () => undefined);
  return pino(options, destination);
}
