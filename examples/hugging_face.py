"""Gives a Hugging Face model our attention, and compares its logits with those under SDPA.

With no model named, it takes a small Mistral with random weights, shared heads and a window.
"""

import argparse
import sys

import torch
import transformers
from transformers import masking_utils

import sparse_gpu

BATCH, LENGTH, PADDING = 2, 300, 70
TOLERANCES = {"float32": 1e-4, "bfloat16": 3e-2}


def make_mask(**given):
    """The model calls this once in a pass for each kind of layer, and expects a tensor."""
    given |= {"allow_is_causal_skip": False, "allow_is_bidirectional_skip": False}
    dense = masking_utils.sdpa_mask(**given)
    dense.tiles = sparse_gpu.mask(dense)
    return dense


def attend(module, q, k, v, mask, dropout=0.0, scaling=None, softcap=None, **others):
    for name in "position_bias", "s_aux":
        if others.get(name) is not None:
            raise NotImplementedError(f"this attention takes no {name}")
    if mask is None:
        mask = sparse_gpu.mask(causal=others.get("is_causal", module.is_causal))
    mask = mask.tiles if hasattr(mask, "tiles") else sparse_gpu.mask(mask)
    out = sparse_gpu.attention(mask, q, k, v, scale=scaling, dropout=dropout, softcap=softcap)
    return out.transpose(1, 2).contiguous(), None


transformers.AttentionInterface.register("sparse_gpu", attend)
transformers.AttentionMaskInterface.register("sparse_gpu", make_mask)


def load(name):
    if name is not None:
        return transformers.AutoModelForCausalLM.from_pretrained(name)
    config = transformers.MistralConfig(
        vocab_size=1000,
        hidden_size=256,
        intermediate_size=512,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        sliding_window=100,
    )
    return transformers.MistralForCausalLM(config)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", help="a causal language model's name or folder")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--dtype", choices=TOLERANCES, default="float32")
    options = parser.parse_args()

    torch.manual_seed(0)
    model = load(options.model).to(options.device, getattr(torch, options.dtype)).eval()
    tokens = torch.randint(model.config.vocab_size, (BATCH, LENGTH), device=options.device)
    is_real = torch.ones_like(tokens, dtype=torch.bool)
    is_real[0, :PADDING] = False

    logits = []
    for implementation in "sdpa", "sparse_gpu":
        model.set_attn_implementation(implementation)
        with torch.no_grad():
            logits.append(model(tokens, attention_mask=is_real).logits[is_real].float())
    difference = float((logits[1] - logits[0]).norm() / logits[0].norm())
    print(f"the logits differ by {difference:.1e}")
    if not difference <= TOLERANCES[options.dtype]:
        sys.exit("error: the logits differ")


if __name__ == "__main__":
    main()
