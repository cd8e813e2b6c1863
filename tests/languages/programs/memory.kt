package any.name

fun down(depth: Int): Int = if (depth == 0) 0 else down(depth - 1) + 1

fun main() {
    val (count, size, rounds, depth) = readLine()!!.split(" ").map { it.toInt() }
    val live = arrayOfNulls<ByteArray>(count)
    for (i in 0 until count + rounds) live[i % count] = ByteArray(size).apply { fill(1) }
    println(live.size + down(depth))
}
