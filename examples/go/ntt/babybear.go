package main

import "math/bits"

// An element of the BabyBear field, from 0 to modulus - 1.
type element uint32

const (
	modulus    = 15<<27 + 1
	generator  = element(31)
	maxLogSize = 27 // The field has roots of unity up to this power of two.
)

func (a element) plus(b element) element  { return (a + b) % modulus }
func (a element) minus(b element) element { return (a + modulus - b) % modulus }
func (a element) times(b element) element { return element(uint64(a) * uint64(b) % modulus) }

func (a element) power(exponent int) element {
	result := element(1)
	for ; exponent > 0; exponent, a = exponent>>1, a.times(a) {
		if exponent&1 == 1 {
			result = result.times(a)
		}
	}
	return result
}

func rootOfUnity(order int) element { return generator.power((modulus - 1) / order) }

// transformInGo replaces a polynomial's coefficients by its values at the powers of a root of unity.
func transformInGo(values []element) {
	size := len(values)
	for i := range values {
		if j := int(bits.Reverse32(uint32(i)) >> (32 - bits.TrailingZeros(uint(size)))); i < j {
			values[i], values[j] = values[j], values[i]
		}
	}
	for half := 1; half < size; half *= 2 {
		root := rootOfUnity(2 * half)
		for start := 0; start < size; start += 2 * half {
			twiddle := element(1)
			for i := start; i < start+half; i++ {
				even, odd := values[i], values[i+half].times(twiddle)
				values[i], values[i+half] = even.plus(odd), even.minus(odd)
				twiddle = twiddle.times(root)
			}
		}
	}
}
