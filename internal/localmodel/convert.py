"""Converts a Llama or SmolLM3 checkpoint to an 8-bit GGUF file.

Usage: convert.py CHECKPOINT_FOLDER OUTPUT PRE_TOKENIZER

llama.cpp's gguf library reads, names, quantises and writes the tensors. Its
general converter is not used because it needs PyTorch, a larger download than
the model.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from gguf.utility import SafetensorsLocal

Type = gguf.GGMLQuantizationType


def describe(writer, config):
    heads = config["num_attention_heads"]
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(config["hidden_size"] // heads)
    writer.add_rope_freq_base(config["rope_theta"])


def token_type(added):
    if added is None:
        return gguf.TokenType.NORMAL
    return gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED


def add_tokenizer(writer, folder, pre_tokenizer):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    added = {token["content"]: token for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | {text: token["id"] for text, token in added.items()}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types([token_type(added.get(token)) for token in tokens])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def interleave(weights, heads):
    """Hugging Face keeps the halves of each rotary pair apart; llama.cpp wants them side by side."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def stored_type(tensor):
    return Type.Q8_0 if len(tensor.shape) == 2 else Type.F32


def convert(folder, output, pre_tokenizer):
    config = json.loads((folder / "config.json").read_bytes())
    family = config["model_type"]
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[family.upper()], config["num_hidden_layers"])
    writer = gguf.GGUFWriter(output, family)
    describe(writer, config)
    add_tokenizer(writer, folder, pre_tokenizer)

    tensors = {}
    for shard in sorted(folder.glob("*.safetensors")):
        tensors.update(SafetensorsLocal(shard).tensors)

    # The header comes first, so that only one tensor is in memory at a time.
    for name, tensor in tensors.items():
        shape = gguf.quant_shape_to_byte_shape(tensor.shape, stored_type(tensor))
        writer.add_tensor_info(
            names.get_name(name, try_suffixes=(".weight",)),
            shape, np.dtype(np.uint8), int(np.prod(shape)), stored_type(tensor),
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for name, tensor in tensors.items():
        raw = tensor.mmap_bytes().reshape(*tensor.shape[:-1], -1)
        weights = gguf.dequantize(np.asarray(raw), Type[tensor.dtype])
        if name.endswith("q_proj.weight"):
            weights = interleave(weights, config["num_attention_heads"])
        elif name.endswith("k_proj.weight"):
            weights = interleave(weights, config["num_key_value_heads"])
        writer.write_tensor_data(gguf.quantize(weights, stored_type(tensor)))
    writer.close()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
