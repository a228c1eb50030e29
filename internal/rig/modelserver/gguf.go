package modelserver

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
)

// TrainedWindow is the model's trained maximum, which no probe should report
// unless the server really runs at it.
const TrainedWindow = 8192

const (
	width     = 64
	feedWidth = 128
	// unwritable counts the tokens before the letters: three special ones, the
	// 256 bytes and the word separator.
	unwritable = 3 + 256 + 1
	vocabulary = unwritable + 26
	alignment  = 32

	chatTemplate = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}" +
		"{% if add_generation_prompt %}assistant: {% endif %}"
)

// GGUF's tags for the types of values.
const (
	typeUint32 uint32 = 4
	typeInt32  uint32 = 5
	typeFloat  uint32 = 6
	typeString uint32 = 8
	typeArray  uint32 = 9
)

type setting struct {
	key   string
	value any
}

type tensor struct {
	name  string
	shape []uint64 // innermost dimension first
	data  []float32
}

// tinyModel returns a one-block Llama in GGUF version 3. Its weights are noise,
// every letter is one token, and it writes only letters and never stops early.
func tinyModel() []byte {
	settings, tensors := settings(), tensors()
	var file ggufWriter
	file.WriteString("GGUF")
	file.put(uint32(3), uint64(len(tensors)), uint64(len(settings)))
	for _, s := range settings {
		file.put(s.key)
		file.tagged(s.value)
	}
	var offset uint64
	for _, t := range tensors {
		const float32Tensor = uint32(0)
		file.put(t.name+".weight", uint32(len(t.shape)), t.shape, float32Tensor, offset)
		offset += 4 * uint64(len(t.data)) // Rows of 64 keep every tensor aligned.
	}
	file.Write(make([]byte, (alignment-file.Len()%alignment)%alignment))
	for _, t := range tensors {
		file.put(t.data)
	}
	return file.Bytes()
}

func settings() []setting {
	const normal, unknown, control, oneByte = 1, 2, 3, 6
	tokens, kinds := []string{"<unk>", "<s>", "</s>"}, []int32{unknown, control, control}
	for b := range 256 {
		tokens, kinds = append(tokens, fmt.Sprintf("<0x%02X>", b)), append(kinds, oneByte)
	}
	for _, letter := range "▁abcdefghijklmnopqrstuvwxyz" {
		tokens, kinds = append(tokens, string(letter)), append(kinds, normal)
	}
	return []setting{
		{"general.architecture", "llama"},
		{"general.file_type", uint32(0)},
		{"llama.context_length", uint32(TrainedWindow)},
		{"llama.embedding_length", uint32(width)},
		{"llama.block_count", uint32(1)},
		{"llama.feed_forward_length", uint32(feedWidth)},
		{"llama.attention.head_count", uint32(2)},
		{"llama.attention.head_count_kv", uint32(2)},
		{"llama.attention.layer_norm_rms_epsilon", float32(1e-5)},
		{"llama.rope.dimension_count", uint32(width / 2)},
		{"llama.vocab_size", uint32(vocabulary)},
		{"tokenizer.ggml.model", "llama"},
		{"tokenizer.ggml.tokens", tokens},
		{"tokenizer.ggml.scores", make([]float32, vocabulary)},
		{"tokenizer.ggml.token_type", kinds},
		{"tokenizer.ggml.unknown_token_id", uint32(0)},
		{"tokenizer.ggml.bos_token_id", uint32(1)},
		{"tokenizer.ggml.eos_token_id", uint32(2)},
		{"tokenizer.chat_template", chatTemplate},
	}
}

func tensors() []tensor {
	random := rand.New(rand.NewPCG(1, 1))
	noise := func(name string, columns, rows uint64, deviation float64) tensor {
		data := make([]float32, columns*rows)
		for i := range data {
			data[i] = float32(random.NormFloat64() * deviation)
		}
		return tensor{name, []uint64{columns, rows}, data}
	}
	output := noise("output", width, vocabulary, 1)
	clear(output.data[:unwritable*width])

	all := []tensor{
		noise("token_embd", width, vocabulary, 0.02),
		output,
		noise("blk.0.ffn_gate", width, feedWidth, 0.02),
		noise("blk.0.ffn_up", width, feedWidth, 0.02),
		noise("blk.0.ffn_down", feedWidth, width, 0.02),
	}
	for _, name := range []string{"q", "k", "v", "output"} {
		all = append(all, noise("blk.0.attn_"+name, width, width, 0.02))
	}
	ones := make([]float32, width)
	for i := range ones {
		ones[i] = 1
	}
	for _, name := range []string{"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"} {
		all = append(all, tensor{name, []uint64{width}, ones})
	}
	return all
}

type ggufWriter struct{ bytes.Buffer }

func (w *ggufWriter) put(values ...any) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			w.put(uint64(len(text)), []byte(text))
		} else if err := binary.Write(w, binary.LittleEndian, value); err != nil {
			panic(err)
		}
	}
}

// tagged writes a setting's value after its type.
func (w *ggufWriter) tagged(value any) {
	switch v := value.(type) {
	case uint32:
		w.put(typeUint32, v)
	case float32:
		w.put(typeFloat, v)
	case string:
		w.put(typeString, v)
	case []int32:
		w.put(typeArray, typeInt32, uint64(len(v)), v)
	case []float32:
		w.put(typeArray, typeFloat, uint64(len(v)), v)
	case []string:
		w.put(typeArray, typeString, uint64(len(v)))
		for _, text := range v {
			w.put(text)
		}
	default:
		panic(fmt.Sprintf("no GGUF type for %T", value))
	}
}
