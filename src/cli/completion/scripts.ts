// Each script hands the line up to the cursor to `flotilla complete`, so that none changes with a new command.
// The answer's first line is `files` or `words`. None of them evaluates what follows, since agents can choose names.

/** It keeps to bash 3.2, which macOS has. */
const bash = `_flotilla() {
  local kind word
  COMPREPLY=()
  {
    read -r kind
    while IFS= read -r word; do COMPREPLY+=("$word"); done
  } <<<"$(COMP_LINE="\${COMP_LINE:0:COMP_POINT}" FLOTILLA_WORD="$2" flotilla complete bash 2>/dev/null)"
  [[ $kind == files ]] || compopt +o default 2>/dev/null
  return 0
}
complete -o default -o nospace -F _flotilla flotilla`;

const zsh = `#compdef flotilla
_flotilla() {
  local -a lines open whole
  lines=("\${(@f)$(COMP_LINE="\${words[1,CURRENT-1]} $QIPREFIX$IPREFIX$PREFIX" flotilla complete zsh 2>/dev/null)}")
  if [[ $lines[1] == files ]]; then
    compset -P '--*='
    _files
    return
  fi
  shift lines
  open=(\${(M)lines:#*=:*})
  whole=(\${lines:#*=:*})
  _describe flotilla whole -- open -S ''
}
if [[ $funcstack[1] == _flotilla ]]; then
  _flotilla
else
  (( $+functions[compdef] )) || { autoload -Uz compinit && compinit; }
  compdef _flotilla flotilla
fi`;

const fish = String.raw`function __flotilla
    set -lx COMP_LINE (commandline --current-process --cut-at-cursor | string collect)
    set -l lines (flotilla complete fish 2>/dev/null)
    if test "$lines[1]" = files
        __fish_complete_path (commandline --current-token --cut-at-cursor | string replace -r -- '^--[^=]*=' '')
    else
        string join \n -- $lines[2..]
    end
end
complete --command flotilla --no-files --arguments '(__flotilla)'`;

const powershell = `Register-ArgumentCompleter -Native -CommandName flotilla -ScriptBlock {
  param($word, $command, $cursor)
  $length = $cursor - $command.Extent.StartOffset
  $env:COMP_LINE = $command.Extent.Text.PadRight($length).Substring(0, $length)
  $encoding = [Console]::OutputEncoding
  [Console]::OutputEncoding = [Text.UTF8Encoding]::new()
  $kind, $lines = flotilla complete powershell 2>$null
  [Console]::OutputEncoding = $encoding
  $env:COMP_LINE = $null
  foreach ($line in $lines) {
    $text, $shown, $about = $line -split "\`t"
    [Management.Automation.CompletionResult]::new($text, $shown, 'ParameterValue', $about)
  }
}`;

export const SCRIPTS = { bash, zsh, fish, powershell };
