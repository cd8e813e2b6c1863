import java.math.BigInteger;
import java.util.ArrayDeque;
import java.util.Random;

/** Hunt BITS WORD...: looks for x and y at which a postfix expression is not zero. */
public class Hunt {
    public static void main(String[] args) {
        int bits = Integer.parseInt(args[0]);
        BigInteger mask = BigInteger.ONE.shiftLeft(bits).subtract(BigInteger.ONE);
        Random random = new Random(1);
        for (int round = 0; round < 2000; round++) {
            BigInteger x = new BigInteger(bits, random), y = new BigInteger(bits, random);
            if (evaluate(args, x, y).and(mask).signum() != 0) {
                System.out.println("counterexample [x = " + x + ", y = " + y + "]");
                return;
            }
        }
    }

    static BigInteger evaluate(String[] words, BigInteger x, BigInteger y) {
        ArrayDeque<BigInteger> stack = new ArrayDeque<>();
        for (int i = 1; i < words.length; i++) {
            stack.push(switch (words[i]) {
                case "x" -> x;
                case "y" -> y;
                case "+" -> stack.pop().add(stack.pop());
                case "-" -> stack.pop().negate().add(stack.pop());
                case "*" -> stack.pop().multiply(stack.pop());
                case "&" -> stack.pop().and(stack.pop());
                case "|" -> stack.pop().or(stack.pop());
                case "^" -> stack.pop().xor(stack.pop());
                default -> new BigInteger(words[i]);
            });
        }
        return stack.pop();
    }
}
