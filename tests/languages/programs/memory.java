import java.util.*;

public class Memory {
    static int down(int depth) {
        return depth == 0 ? 0 : down(depth - 1) + 1;
    }

    public static void main(String[] args) {
        Scanner in = new Scanner(System.in);
        int count = in.nextInt(), size = in.nextInt(), rounds = in.nextInt(), depth = in.nextInt();
        byte[][] live = new byte[count][];
        for (int i = 0; i < count + rounds; i++) Arrays.fill(live[i % count] = new byte[size], (byte) 1);
        System.out.println(live.length + down(depth));
    }
}
