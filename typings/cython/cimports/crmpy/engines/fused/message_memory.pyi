from crmpy.engines.fused.message_memory import MessageMemory as MessageMemory
