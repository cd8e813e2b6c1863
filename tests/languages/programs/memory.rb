def down(depth)
  depth.zero? ? 0 : down(depth - 1) + 1
end

count, size, rounds, depth = gets.split.map(&:to_i)
live = Array.new(count)
(count + rounds).times { |i| live[i % count] = "x" * size }
puts live.size + down(depth)
