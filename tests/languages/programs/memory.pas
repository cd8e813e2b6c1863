program Memory;

function down(depth: longint): longint;
begin
  if depth = 0 then down := 0 else down := down(depth - 1) + 1;
end;

var
  count, size, rounds, depth, i: longint;
  live: array of ansistring;
begin
  readln(count, size, rounds, depth);
  setlength(live, count);
  for i := 0 to count + rounds - 1 do live[i mod count] := stringofchar('x', size);
  writeln(length(live) + down(depth));
end.
