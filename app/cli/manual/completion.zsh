#compdef layercheck
# Completion of layercheck for zsh. The program itself says what may come next.

_layercheck() {
  local line offer help paths
  local -a offers keys
  for line in ${(f)"$(${(Q)words[1]/#\~\//$HOME/} __complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"}; do
    offer=${line%%$'\t'*} help=${line#*$'\t'}
    case $offer in
      (:files | :folders) paths=$offer ;;
      (*=) keys+=($offer) ;;
      (*) offers+=("${offer//:/\\:}${help:+:$help}") ;;
    esac
  done
  local -i before=$compstate[nmatches]
  (( $#offers )) && _describe layercheck offers
  (( $#keys )) && compadd -S '' -a keys
  [[ -n $paths ]] && compset -P '*='
  [[ $paths == :files ]] && _files
  [[ $paths == :folders ]] && _files -/
  (( compstate[nmatches] > before ))
}

if [[ $zsh_eval_context[-1] == loadautofunc ]]; then
  _layercheck "$@"
else
  compdef _layercheck layercheck
fi
