var words = Console.ReadLine().Split().Select(int.Parse).ToArray();
var (count, size, rounds, depth) = (words[0], words[1], words[2], words[3]);
var live = new byte[count][];
for (int i = 0; i < count + rounds; i++) Array.Fill(live[i % count] = new byte[size], (byte)1);
Console.WriteLine(live.Length + Down(depth));

static int Down(int depth) => depth == 0 ? 0 : Down(depth - 1) + 1;
