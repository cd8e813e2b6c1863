LC_ALL=C
down() { if (($1)); then down $(($1 - 1)) && ((++below)); fi; }

read -r count size rounds depth
printf -v block '%*s' "$size" ''
for ((i = 0; i < count + rounds; i++)); do live[i % count]=$block; done
down "$depth"
echo $((${#live[@]} + below))
