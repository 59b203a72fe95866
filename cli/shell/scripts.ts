import { EXIT } from "../exit.ts";

const COMMANDS =
  "brine brine-run brine-call brine-key brine-master brine-minion brine-jobcache brine-api brine-dev";

/** Both scripts ask the command itself, with `--complete`, so they never fall out of date. */

const BASH = String.raw`# Completion for Brine's commands. Load it with: source <(brine --completion bash)
_brine() {
    local line=@{COMP_LINE:0:COMP_POINT} words=() found=() word='' quote='' character at started=''
    # Bash's own split breaks words at = and :, and keeps their quotes.
    for ((at = 0; at < @{#line}; at++)); do
        character=@{line:at:1}
        if [[ $quote ]]; then
            if [[ $character == "$quote" ]]; then quote=''; else word+=$character; fi
        elif [[ $character == [\"\'] ]]; then quote=$character started=1
        elif [[ $character == \\ ]]; then word+=@{line:++at:1} started=1
        elif [[ $character != [[:space:]] ]]; then word+=$character started=1
        elif [[ $started ]]; then words+=("@{word/#\~\//$HOME/}") word='' started=''
        fi
    done
    mapfile -t found < <("@{words[0]}" --complete "@{words[@]:1}" "$word" 2>/dev/null)
    COMPREPLY=()
    if [[ @{found[0]-} == :files ]]; then
        compopt -o default 2>/dev/null
        return
    fi
    # Bash replaces only what follows the last = or : of an unquoted word.
    local kept=''
    [[ ! $quote && $word == *[=:]* ]] && kept=@{word%"@{word##*[=:]}"}
    for word in "@{found[@]}"; do COMPREPLY+=("@{word#"$kept"}"); done
    [[ @{found[0]-} == *= ]] && compopt -o nospace 2>/dev/null
    return 0
}
complete -F _brine ${COMMANDS}
`;

const ZSH = `#compdef ${COMMANDS}
# Completion for Brine's commands. Load it, after compinit, with: source <(brine --completion zsh)
_brine() {
    local -a found typed
    typed=("@{(@Q)words[2,CURRENT-1]}")
    found=(@{(f)"$("@{(Q)words[1]}" --complete "@{(@)typed/#\\~\\//$HOME/}" "@{(Q)PREFIX}" 2>/dev/null)"})
    if [[ $found[1] == :files ]]; then
        compset -P '--*='
        _files
    else
        compadd -S '' -- @{(M)found:#*=}
        compadd -- @{found:#*=}
    fi
}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _brine "$@"; else compdef _brine ${COMMANDS}; fi
`;

export function printCompletionScript(shell: "bash" | "zsh"): number {
  // The scripts above write the shells' braced expansions with @, which JavaScript leaves alone.
  process.stdout.write((shell === "bash" ? BASH : ZSH).replaceAll("@{", () => "${"));
  return EXIT.ok;
}
