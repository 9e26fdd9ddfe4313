import pytest
import torch

from editors.networks.attention import attend_in_blocks


@pytest.mark.parametrize("shape", [(1, 1, 700, 1800), (2, 3, 50, 70), (300, 2, 16, 64)])
def test_attention_in_blocks_equals_the_fused_kernel(shape):
    batch, heads, queries, keys = shape
    random = torch.Generator().manual_seed(0)
    query, key, value = (
        torch.randn(batch, count, heads, 8, generator=random).transpose(1, 2) for count in (queries, keys, keys)
    )
    expected = torch.nn.functional.scaled_dot_product_attention(query, key, value, scale=0.3)
    torch.testing.assert_close(attend_in_blocks(query, key, value, 0.3), expected)
