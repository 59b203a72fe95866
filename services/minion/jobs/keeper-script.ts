import { DEFAULT_MAX_OUTPUT_BYTES, shellJoin } from "../../../libs/host/system/index.ts";
import { shellQuote } from "../../../libs/python/index.ts";
import type { JobFolder } from "../store/job-folder.ts";

/**
 * The shell that keeps a plain command. Only a parent learns how a process ended, so it is the command's parent, and
 * writes `pid N` and then `exit N` both to the daemon and to the file `status`. The daemon reads the command's
 * output itself, and copies it to a file for each stream; the keeper goes on with that only if the daemon goes.
 *
 * Descriptor 3 is the line to the daemon, which sends one newline to begin, and one when it has all the output.
 * 4 and 5 are the writing ends of the command's standard output and error, and 6 and 7 the reading ends.
 */

export type Stream = "stdout" | "stderr";

/** The script comes in this variable, so that `pgrep -f` and `pkill -f` don't take the keeper for its command. */
export const SCRIPT_VARIABLE = "BRINE_KEEPER";

/** What `ulimit -f` counts in. */
const BLOCK_BYTES = 512;

/** Its presence says that the stream's file lacks the end. */
export const cutMarkOf = (stream: Stream): string => `${stream}.cut`;

/** It runs in the command's new session, and becomes the command. */
const BECOME_COMMAND = `trap : PIPE
{ echo "pid $$" >>"$1"; echo "pid $$" >&3; } 2>/dev/null
shift
exec "$@" >&4 2>&5 3>&- 4>&- 5>&- 6>&- 7>&-`;

export function keeperScript(argv: readonly string[], folder: JobFolder, streams: readonly Stream[]): string {
  const status = folder.file("status");
  const saves = streams.map(
    (stream, at) => `save ${shellJoin([folder.file(stream), folder.file(cutMarkOf(stream))])} <&${6 + at} &`,
  );
  // A shell gives 128 + N both for that exit code and for signal N, but only of a signal does it say something, which
  // goes to the status file; so on a full disk a signal counts as that exit code. bash says nothing in its POSIX mode.
  // No subshell is used for this, since each is a fork.
  return `unset ${SCRIPT_VARIABLE}
command set +o posix
listen() { read -r brine_line <&3; }
save() {
  (ulimit -f ${DEFAULT_MAX_OUTPUT_BYTES / BLOCK_BYTES}; trap '' XFSZ; exec cat >>"$1") || { true >"$2"; exec cat; }
}
has_spoken() {
  while read -r brine_line; do [ "\${brine_line%% *}" = pid ] || return 0; done
  return 1
}
listen || exit
{ exec 4>&- 5>&-; listen && exit; ${saves.join(" ")} wait; } &
trap : HUP INT PIPE TERM
set -- ${shellJoin([status, ...argv])}
command exec 2>>"$1"
setsid /bin/sh -c ${shellQuote(BECOME_COMMAND)} sh "$@"
set -- $? "$1"
trap '' HUP INT PIPE TERM
exec 2>/dev/null 4>&- 5>&-
[ "$1" -gt 128 ] && has_spoken <"$2" && set -- $((128 - $1)) "$2"
echo "exit $1" >>"$2"
echo "exit $1" >&3
wait`;
}

/** What the keeper has said so far. */
export function readStatus(text: string): { pid?: number; retcode?: number } {
  const [pid, retcode] = [/^pid (\d+)\n/m, /^exit (-?\d+)\n/m].map((line) => line.exec(text)?.[1]);
  return { pid: pid ? Number(pid) : undefined, retcode: retcode ? Number(retcode) : undefined };
}
