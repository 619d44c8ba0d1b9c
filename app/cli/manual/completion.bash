# Completion of layercheck for bash. The program itself says what may come next.

_layercheck() {
  # COMP_WORDS is also split at = and :, so the words are taken from the line. Without -r, read undoes backslashes.
  local words line offer path
  read -a words <<<"${COMP_LINE:0:COMP_POINT}."
  local typed=${words[-1]%.}
  words[-1]=$typed
  # Bash replaces only the part after the last of those marks, which is $2.
  local head=${typed%"$2"}
  [[ $typed == *"$2" ]] || head=
  COMPREPLY=()
  while IFS= read -r line; do
    offer=${line%%$'\t'*}
    case $offer in
      :files | :folders)
        while IFS= read -r path; do
          COMPREPLY+=("$path")
          compopt -o filenames 2>/dev/null
        done < <(compgen "$([[ $offer == :files ]] && echo -f || echo -d)" -- "${typed#"$head"}")
        ;;
      *) COMPREPLY+=("${offer#"$head"}") ;;
    esac
  done < <("${words[0]/#\~\//$HOME/}" __complete "${words[@]:1}" 2>/dev/null)
  [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null
  return 0
}
complete -F _layercheck layercheck
