read answer <"$2"; read given
((given >= answer - 1 && given <= answer + 1)) && exit 42
exit 43
