fn down(depth: usize) -> usize {
    let below = if depth == 0 { 0 } else { down(depth - 1) + 1 };
    unsafe { std::ptr::read_volatile(&below) }
}

fn main() {
    let mut line = String::new();
    std::io::stdin().read_line(&mut line).unwrap();
    let words: Vec<usize> = line.split_whitespace().map(|word| word.parse().unwrap()).collect();
    let (count, size, rounds, depth) = (words[0], words[1], words[2], words[3]);
    let mut live = vec![Vec::new(); count];
    for i in 0..count + rounds {
        live[i % count] = vec![1u8; size];
    }
    println!("{}", live.len() + down(depth));
}
